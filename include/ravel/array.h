#pragma once

#include <ravel/argument.h>
#include <ravel/device.h>
#include <ravel/layout.h>
#include <ravel/view.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ravel {

class Item;
struct Column;

namespace detail {

struct Room;

RAVEL_API void copy_resizing(const Argument &from, const Argument &to);

/// How C++ code wants to reach the items of an array.
struct TypedAccess {
  const LayoutNode &item;
  std::size_t size;
  std::size_t alignment;
  bool writes;
  bool on_host = true;

  template <class T> static TypedAccess of(bool on_host = true) {
    return {host_layout<T>(), sizeof(T), alignof(T), !std::is_const_v<T>, on_host};
  }
};

// Both give the first item, or throw if the items are not such C++ objects.
RAVEL_API void *strided_items(const Array &array, const TypedAccess &access, std::span<std::int64_t> extents,
                              std::span<std::int64_t> strides);
RAVEL_API void *contiguous_items(const Array &array, const TypedAccess &access);

} // namespace detail

/// Every `step`-th index from `begin` up to `end`. A negative step walks the same range down from its last index, so
/// `{.step = -1}` reverses.
struct Slice {
  std::int64_t begin = 0;
  std::optional<std::int64_t> end{}; ///< the extent if empty
  std::int64_t step = 1;
};

/// A list or N-d array of any element type, in any layout, on any device. Copies of an `Array` share its data.
/// Opaque leaves stay on the host wherever the rest is.
class RAVEL_API Array {
public:
  explicit Array(std::shared_ptr<const detail::ArrayData> data);
  // No move operations, so that an Array always has data.
  Array(const Array &) = default;
  Array &operator=(const Array &) = default;

  Type type() const;
  std::vector<std::int64_t> shape() const;
  /// The extent of the first axis.
  std::int64_t size() const;
  /// The number of items along all axes.
  std::int64_t count() const;
  /// Whether all of its bitstype leaves are in the memory of `device`.
  bool is_on(Device device) const;
  /// The GPU that holds its bitstype leaves, or else the CPU.
  Device device() const;
  /// The rule that keeps together and splits the same parts as this array does.
  Layout layout() const;

  // Views share this array's memory and keep it alive. They can be written unless its leaves are read-only.

  /// The field of every item with that name or path, such as "pos.x", through any lists, fixed arrays and options.
  /// A tuple's fields are "0", "1" and so on.
  Array field(std::string_view path) const;
  /// Each field that has no fields of its own, in order, named by its path.
  std::vector<Column> leaves() const;
  /// The indices from `begin` up to `end` along one axis; none if `end <= begin`. Both lie between 0 and the extent.
  Array slice(std::int64_t begin, std::int64_t end, int axis = 0) const;
  Array slice(const Slice &indices, int axis = 0) const;
  /// One index of the first of several axes, or one item of a list of lists or of N-d arrays.
  Array row(std::int64_t index) const;
  /// The same items in row-major order, in another shape. One extent may be -1, for what is left.
  /// It throws if that would take a copy, as it does to join transposed axes.
  Array reshape(const std::vector<std::int64_t> &shape) const;
  /// Axis `i` of the result is axis `axes[i]` of this array. With none given, their order is reversed.
  Array transpose(const std::vector<int> &axes = {}) const;
  /// The items of all the rows of a contiguous list of lists that are stored with offsets, as one list.
  Array flatten() const;

  /// One item along the first axis, which reads and writes in place. See <ravel/item.h>.
  Item operator[](std::int64_t index) const;

  // The items as C++ objects, in place. Each throws unless they have the type of `T` and are laid out as `T` is, and
  // unless `T` is const where they are read-only. The result is valid while any array shares the memory.

  /// For contiguous items in host memory.
  template <class T> std::span<T> as_span() const {
    return {static_cast<T *>(detail::contiguous_items(*this, detail::TypedAccess::of<T>())),
            static_cast<std::size_t>(count())};
  }
  /// For items in host memory, with any strides.
  template <class T, std::size_t Rank = 1> View<T, Rank> as_view() const {
    View<T, Rank> result;
    result.data =
        static_cast<T *>(detail::strided_items(*this, detail::TypedAccess::of<T>(), result.extents, result.strides));
    return result;
  }
  /// The address of contiguous items in the memory of `device()`, for another library.
  template <class T> T *as_pointer() const {
    return static_cast<T *>(detail::contiguous_items(*this, detail::TypedAccess::of<T>(false)));
  }

  /// A copy as a C++ container, such as `std::vector<Particle>`. Records match by field name.
  template <class T> T as() const {
    T result{};
    detail::copy_resizing(*this, result);
    return result;
  }

  // These change the extent of the first axis, on the array's device, and only for this `Array` object. Copies and
  // views that were made before stay valid and keep their items, but may no longer share them with it.

  /// Adds the items of a container or an array. It takes amortized time in proportion to what is added.
  void append(const Argument &items);
  /// Adds one item.
  void push_back(const Argument &item);
  /// Drops items from the end, or adds those of `zeros`.
  void resize(std::int64_t size);
  /// Removes the items from `begin` up to `end`.
  void erase(std::int64_t begin, std::int64_t end);

  const detail::ArrayData &data() const { return *data_; }
  const detail::LayoutNode &layout_tree() const;

private:
  std::shared_ptr<const detail::ArrayData> data_;
  std::shared_ptr<detail::Room> room_; ///< what `append` has allocated ahead
};

/// A copy of a container or an `Array` on `device`, arranged by `layout`.
RAVEL_API Array to(Device device, const Argument &from, const Layout &layout = Layout::soa());

/// Copies every leaf between two containers or arrays of one shape, whatever their layouts and devices.
/// If a type or a length differs anywhere, it throws and writes nothing.
RAVEL_API void copy(const Argument &from, const Argument &to);

/// An array of zeros, empty lists and empty strings. A shape of one axis gives a list, and any other an N-d array.
RAVEL_API Array zeros(Device device, Type element, const std::vector<std::int64_t> &shape,
                      const Layout &layout = Layout::soa());

/// Like `zeros`, but the numbers are left as they were in memory, for a kernel to overwrite.
RAVEL_API Array uninitialized(Device device, Type element, const std::vector<std::int64_t> &shape,
                              const Layout &layout = Layout::soa());

// What follows borrows memory: the owner must keep it alive, and must not resize it, while the array is in use.

/// A C++ container as an `Array`, without a copy.
RAVEL_API Array view(const Argument &container);

/// A struct of equally long containers, or of such structs, as an array of records, without a copy.
RAVEL_API Array columns(const Argument &struct_of_columns);

struct Column {
  std::string name;
  Array values;
};

/// Equally long contiguous arrays as one array of records that shares their data.
RAVEL_API Array zip(const std::vector<Column> &columns);

/// A list of lists in which row `i` is `items[offsets[i]]` up to `items[offsets[i + 1]]`. `offsets` holds i32 or i64.
/// Offsets in host memory are shared, and checked now and at each use. For items on a GPU they are copied to it, and
/// checked there once.
RAVEL_API Array lists(const Array &offsets, const Array &items);

struct WrapOptions {
  std::vector<std::int64_t> strides{}; ///< in items, for each axis; row-major if empty
  std::optional<Device> device{};      ///< whose memory it is; the driver is asked if empty
  bool read_only = false;
};

/// Raw memory as an array of a type that is known only at run time. `element` holds no lists; see `lists` for those.
/// `buffers` has one pointer for each buffer of `layout`: one in all for `aos`, one per leaf in order for `soa`.
RAVEL_API Array wrap(Type element, const Layout &layout, const std::vector<void *> &buffers,
                     const std::vector<std::int64_t> &shape, const WrapOptions &options = {});

} // namespace ravel
