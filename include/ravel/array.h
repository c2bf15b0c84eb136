#pragma once

#include <ravel/argument.h>
#include <ravel/device.h>
#include <ravel/layout.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ravel {

namespace detail {
RAVEL_API void copy_resizing(const Argument &from, const Argument &to);
}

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
  /// Whether all of its bitstype leaves are in the memory of `device`.
  bool is_on(Device device) const;

  // Views share this array's memory and keep it alive. They can be written unless its leaves are read-only.

  /// That field of every item, through any lists, fixed arrays and options. A tuple's fields are "0", "1" and so on.
  Array field(std::string_view name) const;
  /// The indices from `begin` up to `end` along one axis; none if `end <= begin`. Both lie between 0 and the extent.
  Array slice(std::int64_t begin, std::int64_t end, int axis = 0) const;
  /// One index of the first of several axes, or one item of a list of lists or of N-d arrays.
  Array row(std::int64_t index) const;

  /// A copy as a C++ container, such as `std::vector<Particle>`. Records match by field name.
  template <class T> T as() const {
    T result{};
    detail::copy_resizing(*this, result);
    return result;
  }

  const detail::ArrayData &data() const { return *data_; }
  const detail::LayoutNode &layout_tree() const;

private:
  std::shared_ptr<const detail::ArrayData> data_;
};

/// A copy of a container or an `Array` on `device`, arranged by `layout`.
RAVEL_API Array to(Device device, const Argument &from, const Layout &layout = Layout::soa());

/// Copies every leaf between two containers or arrays of one shape, whatever their layouts and devices.
/// If a type or a length differs anywhere, it throws and writes nothing.
RAVEL_API void copy(const Argument &from, const Argument &to);

/// An array of zeros, empty lists and empty strings. A shape of one axis gives a list, and any other an N-d array.
RAVEL_API Array zeros(Device device, Type element, const std::vector<std::int64_t> &shape,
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
/// Both are in host memory, and the offsets are checked now and at each use.
RAVEL_API Array lists(const Array &offsets, const Array &items);

struct WrapOptions {
  std::vector<std::int64_t> strides{}; ///< in items, for each axis; row-major if empty
  std::optional<Device> device{};      ///< whose memory it is; the host's if empty
  bool read_only = false;
};

/// Raw memory as an array of a type that is known only at run time. `element` holds no lists; see `lists` for those.
/// `buffers` has one pointer for each buffer of `layout`: one in all for `aos`, one per leaf in order for `soa`.
RAVEL_API Array wrap(Type element, const Layout &layout, const std::vector<void *> &buffers,
                     const std::vector<std::int64_t> &shape, const WrapOptions &options = {});

} // namespace ravel
