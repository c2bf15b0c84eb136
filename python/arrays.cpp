// Types, layouts, arrays, and the functions that make them.

#include "lib/borrow.h"
#include "python/arguments.h"
#include "python/capsules.h"
#include "python/dtypes.h"
#include "python/numpy.h"
#include "python/values.h"

#include <ravel/array_ops.h>
#include <ravel/files.h>
#include <ravel/inspect.h>
#include <ravel/language.h>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace ravel::python {

using namespace nb::literals;
using detail::Spacing;

namespace {

using Shape = std::variant<std::int64_t, std::vector<std::int64_t>>;

/// From a `Type`, its text, or anything that NumPy takes as a dtype.
Type to_type(nb::handle type) {
  if (nb::isinstance<Type>(type))
    return nb::cast<Type>(type);
  if (nb::isinstance<nb::str>(type))
    return parse_type(nb::cast<std::string>(type));
  return item_of(nb::module_::import_("numpy").attr("dtype")(type)).type;
}

Array sliced(const Array &array, const nb::slice &indices) {
  const auto [start, stop, step, count] = indices.compute(array.size());
  if (count == 0)
    return array.slice(0, 0);
  const std::int64_t last = start + static_cast<std::int64_t>(count - 1) * step;
  return array.slice({std::min<std::int64_t>(start, last), std::max<std::int64_t>(start, last) + 1, step});
}

std::string summary(const Array &array) {
  return "<ravel.Array " + array.type().text() + " of shape " + nb::repr(nb::tuple(nb::cast(array.shape()))).c_str() +
         " on " + array.device().name() + ">";
}

void bind_classes(nb::module_ &module) {
  nb::class_<Type>(module, "Type")
      .def(
          "__init__", [](Type *self, nb::handle type) { new (self) Type(to_type(type)); }, "type"_a)
      .def(
          "__eq__", [](Type a, Type b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](Type type) { return std::hash<const void *>()(&type.node()); })
      .def("__repr__", &Type::text);

  nb::class_<Layout>(module, "Layout")
      .def_static("aos", &Layout::aos)
      .def_static("soa", &Layout::soa)
      .def_static("aosoa", &Layout::aosoa, "block"_a);

  nb::class_<Array> array(module, "Array");
  array.def_prop_ro("type", &Array::type)
      .def_prop_ro("shape", [](const Array &self) { return nb::tuple(nb::cast(self.shape())); })
      .def_prop_ro("device", &Array::device)
      .def("__len__", &Array::size)
      .def("__getitem__", &Array::field)
      .def("__getitem__", &sliced)
      .def("__getitem__", &item_at)
      .def("flatten", &Array::flatten, nb::call_guard<ReleasedGil>())
      .def(
          "to_json", [](const Array &self) { return to_json(self); }, nb::call_guard<ReleasedGil>())
      .def("__repr__", &summary)
      .def(
          "__array__",
          [](const Array &self, nb::handle /*dtype*/, std::optional<bool> copy) {
            return to_numpy(self, nb::find(self), copy); // NumPy converts the result to any other dtype
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none());
  bind_exports(array);
}

void bind_views(nb::module_ &module) {
  module.def("to_array", [](nb::handle value) { return to_array(value); }, "value"_a.none());

  module.def(
      "zip",
      [](const nb::dict &columns) {
        std::vector<Column> named;
        for (const auto &[name, values] : nb::steal<nb::dict>(PyDict_Copy(columns.ptr())))
          named.push_back({nb::str(name).c_str(), to_array(values, Spacing::fixed)});
        return zip(named);
      },
      "columns"_a);
  module.def(
      "lists",
      [](nb::handle offsets, nb::handle items) {
        const Array bounds = to_array(offsets, Spacing::fixed);
        const Array values = to_array(items, Spacing::fixed);
        return without_gil([&] { return lists(bounds, values); });
      },
      "offsets"_a, "items"_a);
  module.def(
      "layout",
      [](nb::handle value, const std::string &name) {
        const Array packed = Arguments().pack(value);
        return without_gil([&] { return draw_layout(packed, name); });
      },
      "value"_a, "name"_a = "value");
}

/// What stands in for other libraries' arrays. Copies are read-only, since nobody would see a write to them.
void bind_stand_ins(nb::module_ &module) {
  module.def("column", [](nb::handle value) { return to_array(value, Spacing::fixed); }, "value"_a);
  module.def("fixed_arrays", &detail::fixed_arrays_over, "items"_a, "length"_a, "count"_a);
  module.def(
      "options",
      [](const Array &present, const Array &values) {
        return detail::zip_as({{"has_value", present}, {"value", values}}, Kind::option);
      },
      "present"_a, "values"_a);
  const nb::call_guard<ReleasedGil> unlocked;
  module.def(
      "read_only_join",
      [](const std::vector<Array> &chunks) {
        return detail::immutable_view(concatenate(cpu(), std::vector<Argument>(chunks.begin(), chunks.end())));
      },
      "chunks"_a, unlocked);
  module.def(
      "read_only_zero",
      [](const Array &like) { return detail::immutable_view(zeros(cpu(), like.type().element(), {1})); }, "like"_a);
  module.def(
      "read_only_take",
      [](const Array &items, const Array &indices) {
        return detail::immutable_view(take(cpu(), items, indices, Layout::soa()));
      },
      "items"_a, "indices"_a, unlocked);
}

void bind_makers(nb::module_ &module) {
  module.def(
      "zeros",
      [](nb::handle type, const Shape &shape, const std::optional<Device> &device,
         const std::optional<Layout> &layout) {
        const Type element = to_type(type);
        const auto *extent = std::get_if<std::int64_t>(&shape);
        return without_gil([&] {
          return zeros(device.value_or(cpu()), element, extent ? std::vector{*extent} : std::get<1>(shape),
                       layout.value_or(Layout::soa()));
        });
      },
      "type"_a, "shape"_a, "device"_a = nb::none(), "layout"_a = nb::none());
  module.def(
      "jagged",
      [](nb::handle type, nb::handle counts, const std::optional<Device> &device, const std::optional<Layout> &layout) {
        const Type element = to_type(type);
        const Array lengths = to_array(counts);
        return without_gil([&] {
          return jagged(device.value_or(lengths.device()), element, lengths, layout.value_or(Layout::soa()));
        });
      },
      "type"_a, "counts"_a, "device"_a = nb::none(), "layout"_a = nb::none());
  module.def(
      "to",
      [](const Device &device, nb::handle data, const std::optional<Layout> &layout) {
        const Array from = to_array(data);
        return without_gil([&] { return to(device, from, layout.value_or(Layout::soa())); });
      },
      "device"_a, "data"_a, "layout"_a = nb::none());
  module.def(
      "copy",
      [](nb::handle source, nb::handle target) {
        const Arguments data(std::array{source.ptr(), target.ptr()});
        without_gil([&] { copy(data[0], data[1]); });
      },
      "source"_a, "target"_a);
  module.def(
      "load",
      [](const std::filesystem::path &path, nb::handle type) {
        const std::optional<Type> element = type.is_none() ? std::nullopt : std::optional(to_type(type));
        return without_gil([&] { return element ? load(path, *element) : load(path); });
      },
      "path"_a, "type"_a = nb::none());
  module.def(
      "save",
      [](const std::filesystem::path &path, nb::handle data) {
        const Array array = to_array(data);
        without_gil([&] { save(path, array); });
      },
      "path"_a, "data"_a);
}

} // namespace

void bind_arrays(nb::module_ &module) {
  bind_classes(module);
  bind_views(module);
  bind_stand_ins(module);
  bind_makers(module);
}

} // namespace ravel::python
