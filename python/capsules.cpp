#include "python/capsules.h"

#include "jit/exchange/dlpack_abi.h"

#include <ravel/arrow.h>
#include <ravel/dlpack.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace ravel::python {

using namespace nb::literals;

namespace {

template <class Struct> constexpr const char *capsule_name = nullptr;
template <> constexpr const char *capsule_name<dlpack::Versioned> = "dltensor_versioned";
template <> constexpr const char *capsule_name<dlpack::Unversioned> = "dltensor";
template <> constexpr const char *capsule_name<ArrowSchema> = "arrow_schema";
template <> constexpr const char *capsule_name<ArrowArray> = "arrow_array";
template <> constexpr const char *capsule_name<ArrowArrayStream> = "arrow_array_stream";

template <class Struct> bool holds(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), capsule_name<Struct>);
}

template <class Struct> Struct &contents(nb::handle capsule) {
  if (!holds<Struct>(capsule))
    throw nb::type_error((std::string("an unused capsule named ") + capsule_name<Struct> + " is needed").c_str());
  return *static_cast<Struct *>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Struct>));
}

/// A consumer renames the capsule when it takes the tensor.
template <class Managed> nb::object dlpack_capsule(void *tensor) {
  return nb::steal(PyCapsule_New(tensor, capsule_name<Managed>, [](PyObject *capsule) {
    if (holds<Managed>(capsule))
      contents<Managed>(capsule).deleter(&contents<Managed>(capsule));
  }));
}

/// A consumer clears `release` when it takes the struct's contents.
template <class Struct> nb::capsule empty_arrow_capsule() {
  return {new Struct{}, capsule_name<Struct>, [](void *pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct *>(pointer));
            if (held->release)
              held->release(held.get());
          }};
}

Array from_dlpack_capsule(nb::handle capsule, bool is_writable) {
  const bool is_versioned = holds<dlpack::Versioned>(capsule);
  const Array array =
      is_versioned
          ? from_dlpack(reinterpret_cast<DLManagedTensorVersioned *>(&contents<dlpack::Versioned>(capsule)))
          : from_dlpack(reinterpret_cast<DLManagedTensor *>(&contents<dlpack::Unversioned>(capsule)), is_writable);
  PyCapsule_SetName(capsule.ptr(), is_versioned ? "used_dltensor_versioned" : "used_dltensor");
  return array;
}

using Pair = std::pair<int, int>;

Pair dlpack_device(const Device &device) {
  const dlpack::Place place = dlpack::place_of(device);
  return {static_cast<int>(place.memory), place.id};
}

nb::object to_dlpack_capsule(const Array &array, std::optional<std::intptr_t> stream, std::optional<Pair> max_version,
                             std::optional<Pair> dl_device, std::optional<bool> copy) try {
  const bool moves = dl_device && dl_device != dlpack_device(array.device());
  if (moves && (copy == false || dl_device != dlpack_device(cpu())))
    throw nb::buffer_error("the array is on another device, and can only be copied from there to the host");
  const bool is_versioned = max_version && max_version->first >= static_cast<int>(dlpack::major_version);
  void *const tensor = without_gil([&]() -> void * {
    const Array lent = moves || copy == true ? to(moves ? cpu() : array.device(), array, Layout::aos()) : array;
    const DLPackStream order = stream ? static_cast<DLPackStream>(*stream) : DLPackStream::legacy_default;
    return is_versioned ? static_cast<void *>(to_dlpack(lent, order)) : to_unversioned_dlpack(lent, order);
  });
  if (is_versioned && (moves || copy == true))
    static_cast<dlpack::Versioned *>(tensor)->flags |= dlpack::copied_flag;
  return is_versioned ? dlpack_capsule<dlpack::Versioned>(tensor) : dlpack_capsule<dlpack::Unversioned>(tensor);
} catch (const Error &error) {
  // The protocol has this exception for what cannot be exported. A launch that failed is another matter.
  if (!error.kernel().empty())
    throw;
  throw nb::buffer_error(error.what());
}

nb::tuple to_arrow_capsules(const Array &array, nb::handle /*requested_schema*/) {
  const nb::capsule schema = empty_arrow_capsule<ArrowSchema>();
  const nb::capsule data = empty_arrow_capsule<ArrowArray>();
  auto &schema_out = contents<ArrowSchema>(schema);
  auto &data_out = contents<ArrowArray>(data);
  without_gil([&] { to_arrow(array, schema_out, data_out); });
  return nb::make_tuple(schema, data);
}

} // namespace

void bind_exports(nb::class_<Array> &array) {
  array.def("__dlpack_device__", [](const Array &self) { return dlpack_device(self.device()); })
      .def("__dlpack__", &to_dlpack_capsule, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__arrow_c_array__", &to_arrow_capsules, "requested_schema"_a = nb::none());
}

void bind_capsules(nb::module_ &module) {
  module.def("from_dlpack", &from_dlpack_capsule, "capsule"_a, "writable"_a);
  module.def(
      "from_arrow_array",
      [](nb::handle schema, nb::handle array) {
        return from_arrow(contents<ArrowSchema>(schema), contents<ArrowArray>(array));
      },
      "schema"_a, "array"_a);
  module.def(
      "from_arrow_stream",
      [](nb::handle capsule) {
        auto &stream = contents<ArrowArrayStream>(capsule);
        // Its producer may wait for threads that need the GIL.
        return without_gil([&] { return from_arrow(stream); });
      },
      "stream"_a);
}

} // namespace ravel::python
