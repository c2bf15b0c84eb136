#include "python/numpy.h"

#include "python/dtypes.h"

#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <unordered_map>

namespace ravel::python {

using namespace detail;

namespace {

/// The items of the dtypes that were met last. The GIL guards it.
class KnownDtypes {
public:
  const LayoutNode &item(PyArray_Descr *dtype) {
    if (dtype->type_num < std::ssize(numbers_) && PyDataType_ISNOTSWAPPED(dtype)) {
      const LayoutNode *&known = numbers_[dtype->type_num];
      return known ? *known : *(known = &item_of(reinterpret_cast<PyObject *>(dtype)));
    }
    if (const auto found = others_.find(dtype); found != others_.end() && found->second.is_current())
      return *found->second.item;
    Entry entry{nb::borrow(reinterpret_cast<PyObject *>(dtype))};
    entry.item = &item_of(entry.dtype);
    entry.note_names(entry.dtype);
    if (others_.size() == most_dtypes)
      std::exchange(others_, {});
    return *others_.insert_or_assign(dtype, std::move(entry)).first->second.item;
  }

private:
  /// Each array that is made from a list of fields has a dtype object of its own.
  static constexpr std::size_t most_dtypes = 256;

  struct Entry {
    nb::object dtype;
    const LayoutNode *item = nullptr;
    /// Of each record in it, since NumPy lets a program rename fields in place.
    std::vector<std::pair<nb::object, nb::object>> names{};

    void note_names(nb::handle part) {
      const nb::object record = part.attr("base");
      if (record.attr("names").is_none())
        return;
      names.emplace_back(record, record.attr("names"));
      for (const nb::handle name : record.attr("names"))
        note_names(record[name]);
    }
    bool is_current() const {
      return std::ranges::all_of(names, [](const auto &each) {
        return PyDataType_NAMES(reinterpret_cast<PyArray_Descr *>(each.first.ptr())) == each.second.ptr();
      });
    }
  };

  std::array<const LayoutNode *, NPY_CLONGDOUBLE + 1> numbers_{};
  std::unordered_map<PyArray_Descr *, Entry> others_;
};

KnownDtypes *const known_dtypes = new KnownDtypes;

std::shared_ptr<void> owning(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject *held) {
            if (const nb::gil_scoped_acquire locked; locked)
              Py_DECREF(held);
          }};
}

void refuse_mask(nb::handle ndarray) {
  if (nb::hasattr(ndarray, "_mask"))
    throw Error({.fault = Fault::type,
                 .reason = "a kernel would not see the mask of a masked array",
                 .advice = "pass its filled(), its data and its mask, or pyarrow.array of it, which has nulls"});
}

} // namespace

void import_numpy() {
  if (_import_array() < 0)
    throw nb::python_error();
}

bool is_ndarray(nb::handle value) { return PyArray_Check(value.ptr()); }

nb::object boxed_scalar(nb::handle value) {
  return PyArray_IsScalar(value.ptr(), Generic) ? nb::steal(PyArray_FromScalar(value.ptr(), nullptr)) : nb::object();
}

Tensor tensor_of(nb::handle ndarray) {
  if (!PyArray_CheckExact(ndarray.ptr()))
    refuse_mask(ndarray);
  auto *const array = reinterpret_cast<PyArrayObject *>(ndarray.ptr());
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  return {.item = &known_dtypes->item(PyArray_DESCR(array)),
          .item_bytes = PyArray_ITEMSIZE(array),
          .address = address_of(PyArray_DATA(array)),
          .shape = {PyArray_DIMS(array), rank},
          .strides = {PyArray_STRIDES(array), rank},
          .read_only = !PyArray_ISWRITEABLE(array)};
}

Array from_numpy(nb::handle ndarray, Spacing spacing) {
  Tensor tensor = tensor_of(ndarray);
  const std::int64_t one = 1;
  if (tensor.shape.empty())
    tensor.shape = tensor.strides = {&one, 1};
  return array_over(spacing == Spacing::fixed ? as_column(tensor) : tensor, cpu().memory(), owning(ndarray), spacing);
}

nb::object to_numpy(const Array &array, nb::handle owner, std::optional<bool> copy) {
  const std::optional<ArrayAsTensor> view =
      copy == true || array.device().is_gpu() ? std::nullopt : ArrayAsTensor::of(array);
  nb::object dtype = view ? dtype_of(*view->item) : nb::object();
  if (view && nb::cast<std::int64_t>(dtype.attr("itemsize")) <= view->room) {
    const nb::object result =
        nb::steal(PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr *>(dtype.release().ptr()),
                                       static_cast<int>(view->shape.size()), view->shape.data(), view->strides.data(),
                                       pointer_at(view->address), view->read_only ? 0 : NPY_ARRAY_WRITEABLE, nullptr));
    if (!result || PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(result.ptr()), owner.inc_ref().ptr()) < 0)
      throw nb::python_error();
    return result;
  }
  if (copy == false)
    throw nb::value_error("NumPy can view this array only if it is on the host, with each item in one piece");

  const auto [item, item_bytes] = packed_item(array.type().element());
  const std::vector<std::int64_t> shape = array.shape();
  const nb::object result = nb::module_::import_("numpy").attr("zeros")(shape, dtype_of(*item));
  // NumPy has made further axes of any fixed array.
  const Tensor all = tensor_of(result);
  TensorArgument held;
  const Argument target = held.hold({item, item_bytes, all.address, shape, all.strides.first(shape.size()), false});
  without_gil([&] { ravel::copy(array, target); });
  return result;
}

} // namespace ravel::python
