#pragma once

// Lets kernels work on Eigen's dense types in place. Copy this file into your project.

#include <ravel/describe.h>

#include <Eigen/Core>

#include <tuple>
#include <type_traits>
#include <vector>

/// A `Matrix`, `Array`, `Map`, `Ref`, block or transpose. Other expressions have no memory to point to.
template <class T>
concept EigenStorage = std::is_same_v<typename T::StorageKind, Eigen::Dense> && bool(T::Flags & Eigen::DirectAccessBit);

template <EigenStorage T> struct ravel::Container<T> {
  static constexpr auto data = [](T &matrix) { return matrix.data(); };
  static constexpr auto extents = std::tuple([](T &m) { return m.rows(); }, [](T &m) { return m.cols(); });
  static constexpr auto strides = std::tuple([](T &m) { return m.rowStride(); }, [](T &m) { return m.colStride(); });
};

/// A vector, or one row or column of a matrix, has one axis.
template <EigenStorage T>
  requires(bool(T::IsVectorAtCompileTime))
struct ravel::Container<T> {
  static constexpr auto data = [](T &vector) { return vector.data(); };
  static constexpr auto extents = [](T &vector) { return vector.size(); };
  static constexpr auto strides = [](T &vector) { return vector.innerStride(); };
};

/// A `std::vector` of fixed-size vectors is one matrix, with a row for each.
template <class Scalar, int Size, class Allocator>
  requires(Size > 0)
struct ravel::Container<std::vector<Eigen::Vector<Scalar, Size>, Allocator>> {
  using Points = std::vector<Eigen::Vector<Scalar, Size>, Allocator>;
  static constexpr auto data = [](Points &points) { return points.empty() ? nullptr : points.front().data(); };
  static constexpr auto extents = std::tuple([](Points &points) { return points.size(); }, Size);
  static constexpr auto strides = std::tuple(sizeof(typename Points::value_type) / sizeof(Scalar), 1);
};
