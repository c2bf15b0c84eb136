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

Datum plain_value(nb::handle ndarray) {
  const Array one = from_numpy(ndarray, Spacing::variable);
  if (!one.type().element().is_plain())
    return {Type::opaque(one.type().element().text(), "holds text or objects")};
  return script::item_of({.type = one.type(), .array = one}, 0);
}

nb::object take_value(Type type, std::span<const std::int64_t> &words) {
  if (type.kind() == Kind::scalar) {
    const Scalar scalar = type.scalar();
    const std::int64_t word = std::exchange(words, words.subspan(1)).front();
    return scalar == Scalar::boolean ? nb::cast(word != 0)
           : is_float(scalar)        ? nb::cast(float_value(scalar, word))
           : scalar == Scalar::u64   ? nb::cast(static_cast<std::uint64_t>(word))
                                     : nb::cast(word);
  }
  nb::list parts;
  for (std::int64_t i = 0; type.kind() == Kind::fixed_array && i < type.length(); ++i)
    parts.append(take_value(type.element(), words));
  for (const Field &field : type.fields())
    parts.append(take_value(field.type, words));
  if (type.is_complex())
    return nb::steal(PyComplex_FromDoubles(nb::cast<double>(parts[0]), nb::cast<double>(parts[1])));
  if (is_option(type))
    return parts[0].is(Py_True) ? nb::object(parts[1]) : nb::none();
  if (type.kind() != Kind::record)
    return type.kind() == Kind::tuple ? nb::object(nb::tuple(parts)) : parts;
  nb::dict record;
  for (std::size_t i = 0; i < parts.size(); ++i)
    record[nb::cast(type.fields()[i].name)] = parts[i];
  return record;
}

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

Arguments::Arguments(nb::handle tuple) : storage_(PyTuple_GET_SIZE(tuple.ptr()), &scratch_), arguments_(&scratch_) {
  arguments_.reserve(storage_.size());
  for (std::size_t i = 0; i < storage_.size(); ++i)
    arguments_.push_back(convert(PyTuple_GET_ITEM(tuple.ptr(), i), storage_[i]));
}

const Device &Arguments::device() const {
  static const Device host = cpu();
  return gpu_ ? *gpu_ : host;
}

Argument Arguments::convert(nb::handle value, Storage &storage) {
  if (const std::optional<Number> number = number_in(value)) {
    storage.word = number->word;
    return Argument(storage.word).redirected(script::scalar_layout(number->type, number->weak), &storage.word, nullptr);
  }
  if (is_ndarray(value))
    return storage.tensor.hold(tensor_of(value));
  if (nb::isinstance<Array>(value)) {
    auto &array = nb::cast<Array &>(value);
    note_device(array);
    return array;
  }
  return arrays_.emplace_back(script::pack(datum_of(value)));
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
    return plain_value(boxed);
  if (is_ndarray(value) && tensor_of(value).shape.empty())
    return plain_value(value);
  if (PyComplex_Check(value.ptr()))
    return {.type = Type::complex(Scalar::f64),
            .parts = {{Scalar::f64, word_of(PyComplex_RealAsDouble(value.ptr())), true},
                      {Scalar::f64, word_of(PyComplex_ImagAsDouble(value.ptr())), true}}};

  if (PyDict_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    const bool is_dict = PyDict_Check(value.ptr());
    std::vector<std::string> names;
    for (const nb::handle name : is_dict ? nb::borrow(value) : nb::getattr(value, "_fields", nb::tuple())) {
      if (!PyUnicode_Check(name.ptr()))
        throw nb::type_error(("the keys of a dict name fields, so they must be str, not " + class_name(name)).c_str());
      names.push_back(nb::cast<std::string>(name));
    }
    std::vector<Datum> parts;
    for (const nb::handle part : is_dict ? nb::object(nb::borrow<nb::dict>(value).values()) : nb::borrow(value))
      parts.push_back(datum_of(part, depth + 1));
    return script::aggregate(std::move(parts), names);
  }

  std::optional<Array> array = own_array(value, Spacing::variable);
  if (!array && (array = own_array(adopted(value), Spacing::variable)))
    borrows_from_gpu_ |= array->device().is_gpu();
  if (!array)
    return {Type::opaque(class_name(value), "is a Python object")};
  note_device(*array);
  return {.type = array->type(), .array = array};
}

void Arguments::note_device(const Array &array) {
  const MemorySpace &host = device().memory();
  if (!gpu_ && std::ranges::any_of(array.data().buffers, [&](const Buffer &each) { return each.space != &host; }))
    gpu_ = array.device();
}

nb::object to_python(const Result &result) {
  std::span<const std::int64_t> words = result.leaves();
  return result.has_value() ? take_value(result.type(), words) : nb::none();
}

} // namespace ravel::python
