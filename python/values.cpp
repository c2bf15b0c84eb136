#include "python/values.h"

#include "script/datum.h"

#include <nanobind/stl/string.h>

namespace ravel::python {

using namespace detail;

namespace {

nb::object number(Scalar type, std::int64_t word) {
  return type == Scalar::boolean ? nb::cast(word != 0)
         : is_float(type)        ? nb::cast(float_value(type, word))
         : type == Scalar::u64   ? nb::cast(static_cast<std::uint64_t>(word))
                                 : nb::cast(word);
}

nb::object to_python(const script::Datum &datum) {
  const Type type = datum.type;
  if (datum.array)
    return nb::cast(*datum.array);
  if (datum.is_scalar())
    return number(type.scalar(), datum.word);
  if (datum.is_string())
    return nb::cast(datum.text);
  if (is_option(type))
    return datum.is_null() ? nb::none() : to_python(datum.parts.back());
  nb::list parts;
  for (const script::Datum &part : datum.parts)
    parts.append(to_python(part));
  if (type.is_complex())
    return nb::steal(PyComplex_FromDoubles(nb::cast<double>(parts[0]), nb::cast<double>(parts[1])));
  if (type.kind() != Kind::record)
    return type.kind() == Kind::tuple ? nb::object(nb::tuple(parts)) : parts;
  nb::dict record;
  for (std::size_t i = 0; i < parts.size(); ++i)
    record[nb::cast(type.fields()[i].name)] = parts[i];
  return record;
}

} // namespace

nb::object to_python(const Result &result) {
  if (!result.has_value())
    return nb::none();
  std::span<const std::int64_t> words = result.leaves();
  return to_python(script::from_words(result.type(), words));
}

nb::object item_at(const Array &array, std::int64_t index) {
  const std::int64_t size = array.size();
  if (index < -size || index >= size)
    throw nb::index_error(
        ("index " + std::to_string(index) + " is out of range for an extent of " + std::to_string(size)).c_str());
  return to_python(without_gil(
      [&] { return script::item_of({.type = array.type(), .array = array}, index < 0 ? index + size : index); }));
}

} // namespace ravel::python
