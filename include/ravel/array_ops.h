#pragma once

// Making arrays from other arrays. The work happens on `device`, where the result lives, and host data goes there as
// it does for a kernel. Inner lists, options and opaque leaves come along.

#include <ravel/array.h>

#include <functional>

namespace ravel {

/// The items at `indices` along the first axis. `indices` is a list of integers, and one that is out of range is an
/// error. Without a layout, the result is arranged like `items`.
RAVEL_API Array take(Device device, const Argument &items, const Argument &indices,
                     const std::optional<Layout> &layout = {});

/// The parts one after another along `axis`, arranged like the first. Their other extents must agree.
RAVEL_API Array concatenate(Device device, const std::vector<Argument> &parts, int axis = 0);

/// An array with the type, arrangement and shape of `like`, and inner lists as long as its own. Its numbers are left
/// as they were in memory.
RAVEL_API Array similar(Device device, const Argument &like);

/// A list of lists of zeros in which row `i` has `counts[i]` items, for a kernel to fill.
RAVEL_API Array jagged(Device device, Type element, const Argument &counts, const Layout &layout = Layout::soa());
/// The same, in which row `i` has `offsets[i + 1] - offsets[i]` items.
RAVEL_API Array jagged_from_offsets(Device device, Type element, const Argument &offsets,
                                    const Layout &layout = Layout::soa());

/// The length of each row of a list of lists, as i64.
RAVEL_API Array lengths(Device device, const Argument &rows);

/// Stores `value` in every item, as an `Item` would. A value that is not a list goes into the items of inner lists.
RAVEL_API void fill(Device device, const Argument &to, const Argument &value);

/// An array with the fields, shape and list lengths of `array`, in which each bitstype leaf lives in what `replace`
/// returns for it. That gets the leaf's path and all of its values as one list, and returns as many, of any scalar
/// type, contiguous and on any device. Offsets follow the leaves to their device.
RAVEL_API Array replace_storage(const Array &array,
                                const std::function<Array(std::string_view path, const Array &values)> &replace);

} // namespace ravel
