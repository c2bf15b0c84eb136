#include "lib/formats/npy_conversion.h"

#include "lib/allocation.h"
#include "lib/diagnostics.h"
#include "lib/formats/encoding.h"
#include "lib/opaque_leaves.h"

#include <fmt/format.h>

#include <cmath>

namespace ravel::detail {
namespace {

using Form = Dtype::Form;

static_assert(std::numeric_limits<long double>::digits >= 64, "a long double must hold every scalar exactly");

[[noreturn]] void refuse(const std::string &path, std::string reason, std::string advice) {
  throw Error({.fault = Fault::file, .reason = std::move(reason), .advice = std::move(advice), .path = path});
}

long double value_of(Scalar type, std::int64_t word) {
  return is_float(type) ? float_value(type, word) : static_cast<long double>(widen(type, word));
}

/// Nothing if the value does not fit. Floats are rounded once.
std::optional<std::int64_t> to_word(long double value, Scalar type) {
  if (is_float(type)) {
    const std::int64_t word = float_word(type, value);
    return std::isinf(float_value(type, word)) && !std::isinf(value) ? std::nullopt : std::optional(word);
  }
  if (value != std::trunc(value) || value < lowest(type) || value > highest(type))
    return std::nullopt;
  return static_cast<std::int64_t>(static_cast<Wide>(value));
}

/// The number of fixed arrays around the innermost element.
int subarray_depth(Type type) { return type.kind() == Kind::fixed_array ? 1 + subarray_depth(type.element()) : 0; }
int subarray_depth(const Dtype &dtype) {
  return dtype.form == Form::subarray ? 1 + subarray_depth(dtype.parts.front()) : 0;
}

/// For each field of a record or tuple, the field of the file that it takes. A tuple takes them by position.
int source_field(const Dtype &dtype, Type target, std::size_t field) {
  return target.kind() == Kind::tuple ? static_cast<int>(field) : dtype.stored.find_field(target.fields()[field].name);
}

void expect_convertible(const Dtype &dtype, const LayoutNode &to) {
  const Type type = to.type;
  if (type.kind() == Kind::option)
    return expect_convertible(dtype, to.children.back());
  if (dtype.form == Form::record &&
      (type.kind() == Kind::record || (type.kind() == Kind::tuple && type.fields().size() == dtype.parts.size()))) {
    for (std::size_t i = 0; i < to.children.size(); ++i) {
      if (const int source = source_field(dtype, type, i); source >= 0)
        expect_convertible(dtype.parts[source], to.children[i]);
      else if (to.children[i].type.kind() != Kind::option)
        throw Error(unknown_field(dtype.stored, type.fields()[i].name));
    }
  } else if (dtype.form == Form::subarray && type.kind() == Kind::fixed_array && have_same_parts(dtype.stored, type)) {
    expect_convertible(dtype.parts.front(), to.element());
  } else if (const Type natural = natural_type(dtype, to.path);
             !(is_string(natural) && is_string(type)) &&
             !(natural.kind() == Kind::scalar && type.kind() == Kind::scalar)) {
    refuse(to.path, fmt::format("it has {} where the element type has {}", natural.text(), type.text()),
           "correct the type, or load without one");
  }
}

class Converter {
public:
  Converter(const NpyHeader &header, const Array &stored, const Data &to)
      : header_(header), from_(stored.data()), to_(to) {}

  /// In a struct of arrays, the items of `target` are numbered in row-major order, through fixed arrays too.
  void convert_all(const LayoutNode &target) {
    const Run targets{to_.root(), 1, header_.count};
    from_.for_each_element(from_.layout(), from_.root(), [&](const HostCursor &at) {
      convert(header_.dtype, from_.layout().element(), at, target, targets[element_]);
      ++element_;
    });
  }

private:
  void convert(const Dtype &dtype, const LayoutNode &from, const HostCursor &source, const LayoutNode &to,
               const HostCursor &target) {
    switch (to.type.kind()) {
    case Kind::scalar: return convert_number(dtype, from, source, to, target);
    case Kind::opaque: string_at(to_, to, target) = text(dtype, from, source); return;
    case Kind::option:
      store_word(to_.locate(to.children.front().site, target), Scalar::boolean, 1);
      return convert(dtype, from, source, to.children.back(), target);
    case Kind::fixed_array:
      for (std::int64_t k = 0; k < to.type.length(); ++k)
        convert(dtype.parts.front(), from.element(), from_.element(from, source, {&k, 1}), to.element(),
                to_.element(to, target, {&k, 1}));
      return;
    default:
      for (std::size_t i = 0; i < to.children.size(); ++i)
        if (const int field = source_field(dtype, to.type, i); field >= 0)
          convert(dtype.parts[field], from.children[field], source, to.children[i], target);
    }
  }

  void convert_number(const Dtype &dtype, const LayoutNode &from, const HostCursor &source, const LayoutNode &to,
                      const HostCursor &target) const {
    const long double value = value_of(dtype.stored.scalar(), from_.scalar_at(from, source));
    const std::optional<std::int64_t> word = to_word(value, to.type.scalar());
    if (!word)
      refuse_value(from, source, fmt::format("{} does not fit in {}", static_cast<double>(value), to.type.text()),
                   "load it as another type");
    store_word(to_.locate(to.site, target), to.type.scalar(), *word);
  }

  std::string text(const Dtype &dtype, const LayoutNode &from, const HostCursor &source) {
    const std::string_view bytes(static_cast<const char *>(pointer_at(from_.locate(from.element().site, source))),
                                 dtype.size);
    std::optional<std::string> text = dtype.form == Form::unicode ? unicode_.convert(bytes) : std::string(bytes);
    if (!text)
      refuse_value(from.element(), source, "a string is not valid Unicode", "save it as bytes");
    text->erase(text->find_last_not_of('\0') + 1);
    return std::move(*text);
  }

  [[noreturn]] void refuse_value(const LayoutNode &leaf, const HostCursor &at, std::string_view reason,
                                 std::string advice) const {
    const std::int64_t offset = header_.data_offset + from_.address(leaf.site, at).offset;
    refuse(fmt::format("[{}]{}", element_, leaf.path.substr(std::size("[]") - 1)),
           fmt::format("at byte {}, {}", offset, reason), std::move(advice));
  }

  const NpyHeader &header_;
  const Data from_;
  const Data to_;
  Recoder unicode_{"UTF-32LE", "UTF-8"};
  std::int64_t element_ = 0;
};

} // namespace

Type natural_type(const Dtype &dtype, const std::string &path) {
  switch (dtype.form) {
  case Form::scalar: return dtype.stored;
  case Form::bytes:
  case Form::unicode: return Type::string();
  case Form::subarray: return Type::fixed_array(natural_type(dtype.parts.front(), path + "[]"), dtype.stored.length());
  case Form::unusable:
    refuse(path, fmt::format("no type holds the dtype '{}' without loss", dtype.code),
           "convert it with astype, long doubles to float64 and times to int64, or load with an element type that "
           "leaves the field out");
  case Form::record: break;
  }
  std::vector<Field> fields(dtype.stored.fields().begin(), dtype.stored.fields().end());
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i].type = natural_type(dtype.parts[i], path + "." + fields[i].name);
  return Type::record(std::move(fields), dtype.stored.node().name);
}

Array convert_npy(const NpyHeader &header, const Array &stored, Type element) {
  // NumPy keeps an array of fixed arrays as further axes, so the element type may claim the last ones.
  const int claimed = std::max(subarray_depth(element) - subarray_depth(header.dtype), 0);
  const std::int64_t kept = std::max<std::int64_t>(std::ssize(header.shape) - claimed, 0);
  const std::vector<std::int64_t> shape =
      kept == 0 ? std::vector<std::int64_t>{1} : std::vector(header.shape.begin(), header.shape.begin() + kept);
  const Plan plan = plan_layout(array_type(element, shape), Layout::soa());
  const LayoutNode *target = &plan.layout->element();
  for (std::size_t axis = kept; axis < header.shape.size(); ++axis, target = &target->element())
    if (target->type.length() != header.shape[axis])
      refuse("", fmt::format("its shape {} does not end like {}", shape_text(header.shape), element.text()),
             "correct the type, or load without one");
  expect_convertible(header.dtype, *target);

  auto array = std::make_shared<ArrayData>(allocate_array(plan, census_of_shape(plan, shape)));
  Converter(header, stored, Data(*array)).convert_all(*target);
  return Array(std::move(array));
}

} // namespace ravel::detail
