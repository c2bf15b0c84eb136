#pragma once

// A layout applied to a type: a tree of the same shape that says where each leaf lives. addressing.h reads it.

#include "lib/type_node.h"

#include <ravel/error.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ravel::detail {

/// Where one stored thing of every item lives:
///   base + offset + item * stride, or in blocks, base + offset + item / block * block_stride + item % block * stride.
struct Site {
  /// The base is this word of the array's table. Without one it is the origin: the data pointer of the nearest
  /// enclosing container, or the argument's own address.
  int slot = -1;
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  std::int64_t block = 0;
  std::int64_t block_stride = 0;
  /// Added to the item's index, for items that start where no address can: inside a block, or among bits.
  std::int64_t skipped = 0;
  /// So is this word of the table, if there is one, so that one layout serves every such start.
  int skipped_slot = -1;

  /// Bools that are packed eight to a byte, the first in the lowest bit. They are never written.
  static Site of_bits(int slot, int skipped_slot) {
    return {.slot = slot, .block = 8, .block_stride = 1, .skipped_slot = skipped_slot};
  }
  bool is_bit() const { return block != 0 && stride == 0; }
};

/// One number that describes a sequence: its pointer, an offset, an extent or a stride.
struct Word {
  enum class Source : std::uint8_t {
    constant,
    slot,     ///< word `value` of the array's table
    stored,   ///< in memory at `site`
    computed, ///< by `function`, from the container at `site`; only the host can do that
  };
  Source source = Source::constant;
  std::int64_t value = 0;
  Site site{};
  Scalar type = Scalar::i64;
  std::int64_t (*function)(const void *) = nullptr;

  static Word in_slot(int slot) { return {.source = Source::slot, .value = slot}; }
};

/// How a sequence gives its extents.
enum class Extents : std::uint8_t {
  counted,     ///< `extents` has one word for each axis
  end_pointer, ///< `end` points past the last item, as in `std::vector`
  end_offset,  ///< `end` is the next row's `start`
};

struct LayoutNode {
  explicit LayoutNode(Type of) : type(of) {}

  Type type;
  /// One for each field, or one for the elements.
  std::vector<LayoutNode> children;
  /// Of a leaf, or of a C++ container's own object.
  Site site;
  /// Bytes from one element to the next, in a sequence with an end pointer or in a fixed array that is stored inline.
  /// A fixed array with 0 here is split: its element k of item i is item `i * length + k` of its children.
  std::int64_t element_bytes = 0;
  bool read_only = false;
  /// Read-only because the library that owns the memory says so, and not for a `const` that the caller could drop.
  bool immutable = false;
  /// A script's number that has met no type yet, which a kernel treats like a literal.
  bool weak = false;
  /// Left out of a staged copy because the kernel does not use it.
  bool absent = false;
  /// Of the leaf of a `std::vector<bool>`, whose base is then the vector.
  const BitAccess *bits = nullptr;

  // Sequences.
  Extents form = Extents::counted;
  std::optional<Word> pointer; ///< the origin of its items, if they do not name slots
  Word start;                  ///< the index of its first item
  Word end;
  std::vector<Word> extents;
  std::vector<Word> strides; ///< in items; empty for row-major
  Word item_count;           ///< over all rows, where rows have no pointer of their own
  /// No other row or container shares its items. Offsets that are not owned are checked at each use.
  bool owns_items = false;
  void (*resize)(void *, std::int64_t) = nullptr;

  // Options.
  /// Storing a bool cannot make it null or not: it is one field of a larger option, or its payload needs constructing.
  bool fixed_presence = false;
  /// Constructs or destroys the payload of a `std::optional`.
  void (*engage)(void *, bool) = nullptr;

  // Set by `intern`.
  const LayoutNode *parent = nullptr;
  int number = 0;      ///< in preorder, so the same in every layout of one type
  std::string path;    ///< from the root, such as `[].pos.x`
  bool nested = false; ///< under a sequence, fixed array or guarding option, so there may be many of it, or none
  bool needs_structure_check = false;

  bool is_leaf() const { return type.kind() == Kind::scalar || type.kind() == Kind::opaque; }
  /// An opaque leaf whose base is an `EncodedColumn`, and not its objects.
  bool is_encoded() const { return site.skipped_slot >= 0 && !site.is_bit(); }
  const LayoutNode &element() const { return children.front(); }
  /// Of an option: the leaf that says whether it has a value, and the value.
  const LayoutNode &presence() const { return children.front(); }
  const LayoutNode &payload() const { return children.back(); }
  std::vector<Word *> words();
};

/// Equal trees get one address, which is never freed, so signatures compare by pointer.
const LayoutNode &intern(LayoutNode tree);

/// The node with that preorder number.
const LayoutNode &find_node(const LayoutNode &root, int number);

/// From the root down to `node`.
std::vector<const LayoutNode *> route_to(const LayoutNode &node);

/// The innermost sequence above `node`, or null.
const LayoutNode *container_of(const LayoutNode &node);

template <class Node, class Visit> void for_each_node(Node &node, const Visit &visit) {
  visit(node);
  for (auto &child : node.children)
    for_each_node<Node>(child, visit);
}

/// The same layout with one stride of the sequence `number` fixed at 1.
const LayoutNode &with_unit_stride(const LayoutNode &root, int number, int axis);

/// Why a read-only leaf cannot be written, and what to do.
Diagnostic not_writable(const LayoutNode &leaf, std::string path);

/// Whether generated code can follow this node by itself. Otherwise the data is staged.
bool works_in_place(const LayoutNode &node);

} // namespace ravel::detail
