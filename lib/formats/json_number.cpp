#include "lib/formats/json_number.h"

#include "lib/formats/encoding.h"
#include "lib/formats/json_misread.h"
#include "lib/opaque_leaves.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ravel::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// A finite number's magnitude as digits times a power of ten, with no zero at either end of the digits.
struct Decimal {
  std::string digits;
  std::int64_t exponent = 0;

  explicit Decimal(std::string_view text) {
    const std::size_t e = std::min(text.find_first_of("eE"), text.size());
    if (e < text.size()) {
      const std::string_view power = text.substr(e + (text[e + 1] == '+' ? 2 : 1));
      int value = power.starts_with('-') ? INT32_MIN : INT32_MAX; // stays if the power is out of range
      std::from_chars(power.begin(), power.end(), value);
      exponent = value;
    }
    if (const std::size_t point = text.find('.'); point < e)
      exponent -= static_cast<std::int64_t>(e - point - 1);
    std::ranges::copy_if(text.substr(0, e), std::back_inserter(digits), is_digit);
    digits.erase(0, digits.find_first_not_of('0'));
    for (; digits.ends_with('0'); ++exponent)
      digits.pop_back();
    if (digits.empty())
      exponent = 0;
  }

  std::int64_t digits_before_point() const { return std::ssize(digits) + exponent; }
  bool operator==(const Decimal &) const = default;
  /// Neither may be zero.
  bool operator<(const Decimal &other) const {
    return std::pair(digits_before_point(), digits) < std::pair(other.digits_before_point(), other.digits);
  }
};

[[noreturn]] void refuse_malformed(std::string_view text) {
  throw Misread{fmt::format("{} is not a number", printable(text)), "write numbers like 12, -0.5 or 1e-3"};
}

[[noreturn]] void refuse_misfit(std::string_view text, Scalar type) {
  throw Misread{fmt::format("{} does not fit in {}", printable(text), name_of(type)),
                is_integer(type)      ? fmt::format("{} holds whole numbers from {} to {}; load it as another type",
                                                    name_of(type), lowest(type), highest(type))
                : type != Scalar::f64 ? "load it as f64"
                                      : "write Infinity if that is meant"};
}

} // namespace

// This checks only where `from_chars` is more lenient than JSON. The conversions check the rest.
std::optional<JsonNumber> JsonNumber::from_token(std::string_view token) {
  const std::string_view magnitude = token.substr(token.starts_with('-') ? 1 : 0);
  const std::size_t digits = std::ranges::find_if_not(magnitude, is_digit) - magnitude.begin();
  if (digits == 0)
    return magnitude == "Infinity" || magnitude == "NaN" ? std::optional(JsonNumber(token, false)) : std::nullopt;
  const std::string_view rest = magnitude.substr(digits);
  if ((digits > 1 && magnitude[0] == '0') || (rest.starts_with('.') && (rest.size() < 2 || !is_digit(rest[1]))))
    refuse_malformed(token);
  return JsonNumber(token, rest.empty());
}

void JsonNumber::validate() const {
  double ignored = 0;
  if (std::from_chars(text_.begin(), text_.end(), ignored).ptr != text_.end())
    refuse_malformed(text_);
}

std::optional<Wide> JsonNumber::whole_value() const {
  if (std::int64_t value = 0;
      is_written_as_integer_ && std::from_chars(text_.begin(), text_.end(), value).ec == std::errc())
    return value;
  validate();
  const Decimal decimal(text_);
  if (!is_digit(text_.back()) || decimal.exponent < 0 || decimal.digits_before_point() > 30)
    return std::nullopt;
  Wide value = 0;
  for (const char digit : decimal.digits + std::string(decimal.exponent, '0'))
    value = 10 * value + (digit - '0');
  return text_.starts_with('-') ? -value : value;
}

template <class Float> Float JsonNumber::to_float(Scalar type) const {
  Float value = 0;
  const auto [end, error] = std::from_chars(text_.begin(), text_.end(), value);
  if (end != text_.end())
    refuse_malformed(text_);
  if (error == std::errc())
    return value;
  if (Decimal(text_).digits_before_point() > 0)
    refuse_misfit(text_, type);
  return text_.starts_with('-') ? -Float{0} : Float{0};
}

std::int64_t JsonNumber::to_half(Scalar type) const {
  const auto value = to_float<double>(type);
  std::int64_t word = float_word(type, value);
  if (!std::isfinite(value))
    return word;
  const std::int64_t inner = float_word(type, std::nextafter(value, std::copysign(0.0, value)));
  const std::int64_t outer = float_word(type, std::nextafter(value, std::copysign(HUGE_VAL, value)));
  if (inner != outer && value == static_cast<float>(value)) { // a tie, which the text may have missed narrowly
    constexpr int all_digits = 160;
    const Decimal written(text_);
    const Decimal rounded(fmt::format("{:.{}e}", value, all_digits));
    word = written == rounded ? word : written < rounded ? inner : outer;
  }
  if (std::isinf(float_value(type, word)))
    refuse_misfit(text_, type);
  return word;
}

std::int64_t JsonNumber::to_word(Scalar type) const {
  if (is_half(type))
    return to_half(type);
  if (type == Scalar::f64)
    return word_of(to_float<double>(type));
  if (type == Scalar::f32)
    return word_of(to_float<float>(type));
  const std::optional<Wide> value = whole_value();
  if (!value || *value < lowest(type) || *value > highest(type))
    refuse_misfit(text_, type);
  return static_cast<std::int64_t>(*value);
}

bool f64_keeps_digits(std::string_view integer) {
  if (integer.size() <= std::numeric_limits<double>::digits10)
    return true;
  const double value = f64_of(JsonNumber::from_token(integer)->to_word(Scalar::f64));
  return fmt::format("{:.0f}", value) == integer || Decimal(fmt::format("{}", value)) == Decimal(integer);
}

} // namespace ravel::detail
