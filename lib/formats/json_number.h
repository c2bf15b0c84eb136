#pragma once

// From the text of a JSON number to a scalar. simdjson finds the text, but its own conversions know neither NaN nor
// Infinity nor integers past 64 bits, and would round an f32 twice; `std::from_chars` has none of these gaps.
// What fails here throws a `Misread`.

#include "lib/scalar.h"

#include <optional>

namespace ravel::detail {

class JsonNumber {
public:
  /// Nothing if the token does not start like a number.
  static std::optional<JsonNumber> from_token(std::string_view token);

  std::string_view text() const { return text_; }
  bool is_written_as_integer() const { return is_written_as_integer_; }

  /// The exact value, if it is whole and has at most 30 digits. `2.0` and `1e3` are whole.
  std::optional<Wide> whole_value() const;
  /// As a word of an integer type that it fits, or of a float type, to which it is rounded once.
  std::int64_t to_word(Scalar type) const;
  /// Throws unless all of the text is a number.
  void validate() const;

private:
  JsonNumber(std::string_view text, bool is_integer) : text_(text), is_written_as_integer_(is_integer) {}
  template <class Float> Float to_float(Scalar type) const;
  std::int64_t to_half(Scalar type) const;

  std::string_view text_;
  bool is_written_as_integer_;
};

/// Whether an integer survives as an f64: it is one exactly, or it is the shortest digits of one followed by zeros,
/// which is how JavaScript writes large floats.
bool f64_keeps_digits(std::string_view integer);

} // namespace ravel::detail
