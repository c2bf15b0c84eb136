#pragma once

#include <ravel/describe.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace ravel {

/// A strided N-d view of host memory that it does not own. Strides count elements and may be negative or 0.
template <class T, std::size_t Rank> struct View {
  using Indices = std::array<std::int64_t, Rank>;

  T *data = nullptr; ///< the element whose indices are all 0
  Indices extents{};
  Indices strides{};

  View() = default;
  View(T *first, const Indices &shape, const Indices &steps) : data(first), extents(shape), strides(steps) {}
  /// Row-major, without gaps.
  View(T *first, const Indices &shape) : data(first), extents(shape) {
    std::int64_t stride = 1;
    for (std::size_t axis = Rank; axis-- > 0;)
      strides[axis] = std::exchange(stride, stride * extents[axis]);
  }

  template <class... Index>
    requires(sizeof...(Index) == Rank)
  T &operator()(Index... indices) const {
    std::int64_t position = 0;
    std::size_t axis = 0;
    ((position += static_cast<std::int64_t>(indices) * strides[axis++]), ...);
    return data[position];
  }
};

template <class T, std::size_t Rank> struct Container<View<T, Rank>> {
  static constexpr auto data = &View<T, Rank>::data;
  static constexpr auto extents = &View<T, Rank>::extents;
  static constexpr auto strides = &View<T, Rank>::strides;
};

} // namespace ravel
