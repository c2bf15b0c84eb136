#include "python/arguments.h"

#include "python/numpy.h"

#include <nanobind/stl/string.h>

#include <algorithm>

namespace ravel::python {

using namespace detail;
using script::Datum;

namespace {

struct Number {
  Scalar type;
  std::int64_t word;
  bool weak;
};

/// Python's own numbers are weak, like literals. NumPy's keep their types, though its float64 derives from float.
std::optional<Number> number_in(nb::handle value) {
  if (PyFloat_CheckExact(value.ptr()))
    return Number{Scalar::f64, word_of(PyFloat_AS_DOUBLE(value.ptr())), true};
  if (!PyLong_Check(value.ptr()))
    return std::nullopt;
  if (PyBool_Check(value.ptr()))
    return Number{Scalar::boolean, value.is(Py_True), false};
  int overflow = 0;
  if (const std::int64_t word = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow); overflow == 0)
    return Number{Scalar::i64, word, true};
  const std::uint64_t word = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred()) {
    PyErr_SetString(PyExc_OverflowError, "an integer argument does not fit in 64 bits");
    throw nb::python_error();
  }
  return Number{Scalar::u64, static_cast<std::int64_t>(word), true};
}

/// An `Array`, an ndarray, or None, from anything that speaks one of the protocols.
nb::object adopted(nb::handle value) {
  static nb::handle adopt; // not initialized here, since an import may release the GIL
  if (!adopt)
    adopt = nb::object(nb::module_::import_("ravel._protocols").attr("adopt")).release();
  return adopt(value);
}

std::optional<Array> own_array(nb::handle value, Spacing spacing) {
  if (is_ndarray(value))
    return from_numpy(value, spacing);
  return nb::isinstance<Array>(value) ? std::optional(nb::cast<const Array &>(value)) : std::nullopt;
}

std::string class_name(nb::handle value) { return nb::inst_name(value).c_str(); }

} // namespace

Array to_array(nb::handle value, Spacing spacing) {
  if (const std::optional<Array> own = own_array(value, spacing))
    return *own;
  if (const std::optional<Array> foreign = own_array(adopted(value), spacing))
    return *foreign;
  throw nb::type_error(("an array is needed, but this is " + class_name(value) +
                        (PyDict_Check(value.ptr()) ? "; ravel.zip makes an array of records from columns" : ""))
                           .c_str());
}

[[gnu::flatten]] Arguments::Arguments(std::span<PyObject *const> values)
    : storage_(values.size(), &scratch_), arguments_(&scratch_), structs_(&scratch_) {
  arguments_.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    if (!add_number_or_ndarray(values[i], storage_[i], arguments_))
      arguments_.push_back(convert(values[i]));
}

const Device &Arguments::device() const {
  static const Device host = cpu();
  return gpu_ ? *gpu_ : host;
}

[[gnu::noinline]] Argument Arguments::convert(nb::handle value) {
  if (nb::isinstance<Array>(value)) {
    auto &array = nb::cast<Array &>(value);
    note_device(array);
    return array;
  }
  if (const std::optional<Argument> flat = Members::can_hold(value) ? as_struct(value) : std::nullopt)
    return *flat;
  return arrays_.emplace_back(pack(value));
}

bool Arguments::add_number_or_ndarray(nb::handle value, Storage &storage, std::pmr::vector<Argument> &list) {
  if (const std::optional<Number> number = number_in(value)) {
    storage.word = number->word;
    list.push_back(
        Argument(storage.word).redirected(script::scalar_layout(number->type, number->weak), &storage, nullptr));
    return true;
  }
  if (!is_ndarray(value))
    return false;
  list.push_back((new (&storage.tensor) TensorArgument)->hold(tensor_of(value)));
  return true;
}

std::optional<Argument> Arguments::as_struct(nb::handle value) {
  Members members(value, &scratch_);
  std::pmr::vector<Storage> storage(members.values().size(), &scratch_);
  std::pmr::vector<Argument> parts(&scratch_);
  parts.reserve(storage.size());
  for (const nb::object &member : members.values()) {
    Storage &own = storage[parts.size()];
    if (!add_number_or_ndarray(member, own, parts) || parts.back().object() != &own)
      return std::nullopt;
  }
  if (parts.empty())
    return std::nullopt;
  const Argument whole = parts.front().redirected(members.layout(parts, sizeof(Storage)), storage.data(), nullptr);
  structs_.push_back({std::move(members), std::move(storage)});
  return whole;
}

Datum Arguments::datum_of(nb::handle value, int depth) {
  if (depth > max_type_depth)
    throw Error({.fault = Fault::too_large,
                 .reason = "an argument holds itself, or nests more than " + std::to_string(max_type_depth) + " deep"});
  if (const std::optional<Number> number = number_in(value))
    return {number->type, number->word, number->weak};
  if (value.is_none())
    return script::null_literal();
  if (PyUnicode_Check(value.ptr()))
    return {Type::opaque("string", "is text")};
  if (const nb::object boxed = boxed_scalar(value))
    return single_value(boxed, depth);
  if (is_ndarray(value) && tensor_of(value).shape.empty())
    return single_value(value, depth);
  if (PyComplex_Check(value.ptr()))
    return {.type = Type::complex(Scalar::f64),
            .parts = {{Scalar::f64, word_of(PyComplex_RealAsDouble(value.ptr())), true},
                      {Scalar::f64, word_of(PyComplex_ImagAsDouble(value.ptr())), true}}};

  if (Members::can_hold(value)) {
    const Members members(value, &scratch_);
    std::vector<Datum> parts;
    for (const nb::object &part : members.values())
      parts.push_back(datum_of(part, depth + 1));
    return script::aggregate(std::move(parts), members.names());
  }

  std::optional<Array> array = own_array(value, Spacing::variable);
  const bool is_foreign = !array;
  if (is_foreign)
    array = own_array(adopted(value), Spacing::variable);
  if (!array)
    return {Type::opaque(class_name(value), "is a Python object")};
  note_device(*array);
  borrows_from_gpu_ |= is_foreign && gpu_ && array->device().is_gpu();
  return {.type = array->type(), .array = array};
}

Datum Arguments::single_value(nb::handle ndarray, int depth) {
  const Array one = from_numpy(ndarray, Spacing::variable);
  const Type type = one.type().element();
  if (type.is_plain())
    return script::item_of({.type = one.type(), .array = one}, 0);
  if (type.kind() != Kind::record)
    return {type.kind() == Kind::opaque ? Type::opaque(type.text(), type.reason()) : Type::opaque("string", "is text")};
  nb::dict fields;
  for (const Field &field : type.fields())
    fields[nb::cast(field.name)] = ndarray[nb::cast(field.name)];
  return datum_of(fields, depth + 1);
}

void Arguments::note_device(const Array &array) {
  const MemorySpace &host = device().memory();
  if (!gpu_ && std::ranges::any_of(array.data().buffers, [&](const Buffer &each) { return each.space != &host; }))
    gpu_ = array.device();
}

} // namespace ravel::python
