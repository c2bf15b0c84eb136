#include "algorithms/sort_keys.h"

#include "lib/diagnostics.h"
#include "lib/scalar.h"
#include "lib/type_node.h"

#include <ravel/math.h>
#include <ravel/option.h>

#include <fmt/format.h>

namespace ravel::algorithms {
namespace {

using namespace detail;

/// Unsigned, and as wide as the number.
Value ordered_bits(const Value &number) {
  const Scalar type = number.type().scalar();
  const Scalar word = size_of(type) == 8 ? Scalar::u64 : Scalar::u32;
  const std::uint64_t sign = std::uint64_t{1} << (bits_of(type) - 1);
  const std::uint64_t all = sign | (sign - 1);
  if (!is_float(type))
    return is_signed(type) ? (cast(word, number) ^ sign) & all : cast(word, number);
  const Value bits = cast(word, bit_cast(is_half(type) ? Scalar::u16 : word, number));
  return select(isnan(number), all, select(number < 0, bits ^ all, bits | sign));
}

class Packer {
public:
  void add(const Value &key) {
    const Type type = key.type();
    if (is_option(type)) {
      add(is_null(key));
      add(value_or(key, zero(payload_of(type))));
    } else if (type.kind() != Kind::scalar) {
      for (std::int64_t part = 0; part < part_count(type); ++part)
        add(type.kind() == Kind::record ? key[type.fields()[part].name] : key[part]);
    } else if (const Value bits = ordered_bits(cast(type, key)); size_of(type.scalar()) == 8) {
      add_bits(cast<std::uint32_t>(bits >> 32), 32);
      add_bits(cast<std::uint32_t>(bits), 32);
    } else {
      add_bits(bits, type == Scalar::boolean ? 1 : bits_of(type.scalar()));
    }
  }

  std::vector<Value> words{cast<std::uint32_t>(0)};

private:
  void add_bits(const Value &bits, int width) {
    const bool fits = used_ + width <= 32;
    const Value word = fits && used_ > 0 ? words.back() << width | bits : bits;
    if (fits)
      words.pop_back();
    words.push_back(word);
    used_ = fits ? used_ + width : width;
  }

  int used_ = 0; ///< bits of the last word
};

} // namespace

std::vector<Value> ordered_words(const Value &key) {
  if (!key.type().is_plain())
    fail(Fault::type, fmt::format("{} cannot be a key", key.type().text()),
         "give a function that returns a number, or a tuple of numbers");
  Packer packer;
  packer.add(key);
  return std::move(packer.words);
}

} // namespace ravel::algorithms
