#pragma once

// What goes out is built as a C++ value, and handed over to the interface's structs once nothing else can fail.

#include "lib/exchange/arrow_field.h"

#include <ravel/detail/function_ref.h>

namespace ravel::detail {

struct Outgoing {
  std::int64_t length = 0;
  std::int64_t null_count = 0;
  std::int64_t offset = 0;
  std::vector<const void *> buffers{};
  /// All that its own buffers need, so that it can outlive its parent.
  std::vector<std::shared_ptr<const void>> owners{};
  std::vector<Outgoing> children{};
  /// Its one child is a dictionary.
  bool has_dictionary = false;

  /// Adds a buffer of zeros.
  std::uint8_t *add_buffer(std::int64_t bytes);
  /// Adds a bitmap whose bits from `offset` on are the answers for its entries.
  void add_bits(FunctionRef<bool(std::int64_t)> is_set);
  /// Moves the bitmap that was just added to the place of its first buffer, and counts the nulls.
  void use_last_as_validity();
  /// Adds a buffer with the answers for indices up to `count`. It throws if one does not fit the field's scalar.
  void add_offsets(const ArrowField &field, std::int64_t count, FunctionRef<std::int64_t(std::int64_t)> offset_at);
};

/// An array without nulls of a field that `is_bytes`. Entries of a fixed size may be empty, which gives zeros.
Outgoing array_of_bytes(const ArrowField &field, std::int64_t count, FunctionRef<std::string_view(std::int64_t)> entry);

void hand_over(Outgoing array, ArrowArray &out);
void hand_over(const ArrowField &field, ArrowSchema &out);
void hand_over(ArrowField field, std::vector<Outgoing> chunks, ArrowArrayStream &out);

/// A struct of the interface that is released with this, unless it was moved out.
template <class Struct> class Held {
public:
  Held() = default;
  Held(Held &&other) noexcept : value(other.take()) {}
  Held &operator=(Held &&) = delete;
  ~Held() {
    if (value.release)
      value.release(&value);
  }

  Struct take() { return std::exchange(value, {}); }

  Struct value{};
};

} // namespace ravel::detail
