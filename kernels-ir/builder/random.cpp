// Threefry-2x32 with 20 rounds (Salmon and others, 2011). It needs only sums, rotations and xors of 32 bits, which
// every target has in vectors.

#include "kernels-ir/builder/places.h"

#include <ravel/math.h>
#include <ravel/random.h>

#include <array>

namespace ravel {
namespace {

Value threefry(const Value &counter, const Value &key, Location where) {
  const auto half = [&](const Value &word, int shift) { return cast<std::uint32_t>({word >> shift, where}); };
  const std::array keys{half(key, 0), half(key, 32), half(key, 0) ^ half(key, 32) ^ 0x1BD11BDA};
  constexpr int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  Var low = half(counter, 0) + keys[0];
  Var high = half(counter, 32) + keys[1];
  for (int round = 0; round < 20; ++round) {
    const int by = rotations[round % 8];
    low += high;
    high = (high << by | high >> (32 - by)) ^ low;
    if (const int injection = round / 4 + 1; round % 4 == 3) {
      low += keys[injection % 3];
      high += keys[(injection + 1) % 3] + injection;
    }
  }
  return cast<std::uint64_t>(high) << 32 | cast<std::uint64_t>(low);
}

/// A float takes as many bits as it can hold exactly, so it never rounds up to 1.
Value from_bits(Scalar type, const Value &bits) {
  if (type == Scalar::f64)
    return cast<double>(cast<std::int64_t>(bits >> 11)) * 0x1p-53;
  if (detail::is_float(type)) {
    const int digits = type == Scalar::f32 ? 24 : type == Scalar::f16 ? 11 : 8;
    return cast(type,
                cast<float>(cast<std::int32_t>(cast<std::uint32_t>(bits) >> (32 - digits))) * (1.0 / (1 << digits)));
  }
  return type == Scalar::boolean ? (bits & 1) != 0 : cast(type, bits);
}

} // namespace

Value random(Type type, const Operand &counter, const Operand &seed) {
  ir::Trace &t = ir::Trace::at(counter.where);
  const auto as_word = [&](const Operand &number, const char *role) {
    return cast<std::uint64_t>(t.value(ir::scalar_term(t, ir::as_index(t, t.term(number.value), role))));
  };
  const Value position = as_word(counter, "a counter");
  const Value first_key = as_word(seed, "a seed");
  std::uint64_t leaves = 0;
  ir::Trace::at(counter.where);
  return t.value(ir::build(t, type, [&](Scalar leaf) {
    // Each further leaf has a key of its own, drawn from the far end of the seed's sequence.
    const std::uint64_t number = leaves++;
    const Value key = number == 0 ? first_key : threefry(cast<std::uint64_t>(~number), first_key, counter.where);
    return t.term(from_bits(leaf, threefry(position, key, counter.where))).op;
  }));
}

} // namespace ravel
