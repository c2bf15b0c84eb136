#pragma once

#include <ravel/array.h>

#include <memory>
#include <string_view>

namespace ravel {

namespace detail {
class MirrorState;
struct MirrorFace;
} // namespace detail

/// A copy on a device of a container, or of a struct that holds containers. Kernels take it in place of that object,
/// and everything else may read it. Data moves only at `put` and `get`, on the CPU too. Copies of a `Mirror` are the
/// same mirror, and the host object must outlive them and stay where it is.
class RAVEL_API Mirror {
public:
  /// Puts all of it. `layout` arranges each container.
  template <class T>
  Mirror(const Device &device, T &host, const Layout &layout = Layout::soa())
      : Mirror(Argument(host), device, layout) {}
  // No move operations, so that a Mirror always has data.
  Mirror(const Mirror &) = default;
  Mirror &operator=(const Mirror &) = default;

  // A path is such as "particles.pos.x" or "particles[].pos.x", and the empty one is the whole object.

  /// Sends those fields to the device. A container that was resized is sent whole.
  void put(std::string_view path = {});
  /// Fetches those of the fields that kernels have written since they last moved.
  /// It throws, and writes nothing, if the container of one has been resized since it was put.
  void get(std::string_view path = {});

  /// The paths of the leaves that `get` would fetch.
  std::vector<std::string> written() const;
  /// A read-only view of the device's copy of one container, or of a field of its items.
  Array array(std::string_view path = {}) const;

  const detail::ArrayData &data() const;
  const detail::LayoutNode &layout_tree() const;
  detail::WriteMarks &write_marks() const;

private:
  friend class detail::MirrorState;

  Mirror(const Argument &host, const Device &device, const Layout &layout);
  explicit Mirror(std::shared_ptr<const detail::MirrorFace> face) : face_(std::move(face)) {}

  std::shared_ptr<const detail::MirrorFace> face_;
};

} // namespace ravel
