#pragma once

// Options for ravel::copy, and the copy of N-d boxes.

#include <ravel/array.h>

#include <bit>
#include <optional>

namespace ravel {

/// When a copy that rearranges data on the host gets a kernel of its own.
enum class Compile : std::uint8_t {
  when_it_pays, ///< once copies between these two layouts have taken about as long as compiling would
  always,
  never,
};

struct CopyOptions {
  int threads = 0; ///< the most that the host uses; 0 for all
  Compile compile = Compile::when_it_pays;
};

RAVEL_API void copy(const Argument &from, const Argument &to, const CopyOptions &options);

/// A box of an N-d space: `count[k]` indices from `start[k]` on, along each axis `k`.
struct Box {
  std::vector<std::int64_t> start;
  std::vector<std::int64_t> count;
};

enum class Order : std::uint8_t {
  row_major,    ///< the last axis varies fastest, as in C
  column_major, ///< the first does, as in Fortran
};

/// Where the elements of a `Patch` are. It borrows what it is made from, unless that is an `Array`.
class RAVEL_API Elements {
public:
  /// Numbers or described structs, one after another.
  template <class T>
  Elements(T *first)
      : pointer_({&detail::host_layout<std::span<std::remove_const_t<T>>>(), first, std::is_const_v<T>}) {}
  /// A list with an item for each element, or an N-d array whose axes are in the order of memory, slowest first.
  template <class T>
    requires(std::is_class_v<T> && !std::is_same_v<std::remove_const_t<T>, Elements>)
  Elements(T &container) : container_(Argument(container)) {
    if constexpr (std::is_same_v<std::remove_const_t<T>, Array>)
      array_ = container;
  }
  Elements(Array &&array) : Elements(array) {}
  /// Raw memory of a type that is known only at run time, with the buffers that `ravel::wrap` takes.
  Elements(Type element, const Layout &layout, std::vector<void *> buffers)
      : raw_({element, layout, std::move(buffers)}) {}

private:
  friend class PatchView;

  struct Raw {
    Type element;
    Layout layout;
    std::vector<void *> buffers;
  };

  struct Pointer {
    const detail::LayoutNode *span;
    const void *first;
    bool is_const;
  };

  std::optional<Pointer> pointer_;
  std::optional<Argument> container_;
  std::optional<Array> array_; ///< keeps `container_` alive
  std::optional<Raw> raw_;
};

/// One side of a box copy: a box of the global space, and how its elements are stored.
struct Patch {
  Elements data;
  Box box;
  /// What `data` holds, if that is more than `box`, such as the box with ghost cells. Also in global coordinates.
  std::optional<Box> allocation{};
  Order order = Order::row_major;
  std::endian byte_order = std::endian::native;
  /// Whose memory a pointer, a span or a `View` leads to. If empty, each call asks the driver.
  std::optional<Device> device{};
};

/// Copies the elements that lie in both boxes, and returns false if there are none. Nothing else is written.
RAVEL_API bool copy_box(const Patch &from, const Patch &to, const CopyOptions &options = {});

} // namespace ravel
