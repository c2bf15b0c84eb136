#pragma once

#include <ravel/type.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace ravel {

namespace detail {
struct LayoutRule;
}

/// How to arrange the items of an array in memory. Applied to a type, it fixes the address of every leaf.
/// Lists inside the items are stored as offsets into their own items, which are arranged by the same rule.
class RAVEL_API Layout {
public:
  struct Member;

  /// Array of structs, padded as a C compiler would.
  static Layout aos();
  /// Struct of arrays: one buffer for each leaf.
  static Layout soa();
  /// Blocks of `block` items, each block a struct of short arrays.
  static Layout aosoa(int block);
  /// Asks `choose` about each subtree from the top, with a path such as `[].pos`. The answer `soa()` splits the
  /// subtree and asks again about its parts; any other answer keeps it together in one buffer.
  static Layout mixed(std::function<Layout(std::string_view path, Type type)> choose);
  /// Array of structs of `size` bytes with a given offset for each field, for memory that others laid out.
  static Layout structure(std::size_t size, std::vector<Member> members);

  /// The same, with 32-bit list offsets in place of 64-bit ones.
  Layout with_32_bit_offsets() const;

  const detail::LayoutRule &rule() const { return *rule_; }

private:
  explicit Layout(detail::LayoutRule rule);
  std::shared_ptr<const detail::LayoutRule> rule_;
};

struct Layout::Member {
  std::size_t offset;
  /// `aos()` or another `structure`. For a fixed array it describes one element.
  Layout layout = aos();
};

} // namespace ravel
