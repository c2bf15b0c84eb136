#pragma once

// How users tell Ravel about their own structs and containers.

namespace ravel {

/// Specialize this for a container of your own, which kernels then see as an N-d array:
///
///     template <class T> struct ravel::Container<Matrix<T>> {
///       static constexpr auto data = &Matrix<T>::values;                                   // gives a T *
///       static constexpr auto extents = std::tuple(&Matrix<T>::rows, &Matrix<T>::columns);
///       static constexpr auto strides = std::tuple(1, &Matrix<T>::rows); // in elements; row-major if left out
///     };
///
/// Each entry is a data member, an integer, or anything callable on the container, such as a member function.
/// A member that is an array of integers stands for one entry per axis.
template <class T> struct Container {};

namespace detail {
/// Carries a struct's namespace and friends into argument-dependent lookup, without matching derived structs.
template <class T> struct Tag {};
} // namespace detail

} // namespace ravel

/// Names the fields that kernels may see, up to 340 of them. It stands after the struct, in the struct's namespace.
#define RAVEL_STRUCT(Struct, ...) template <class Visit> RAVEL_DETAIL_DESCRIBE(Struct, __VA_ARGS__) static_assert(true)

/// The same from inside the struct, for templates and private members.
#define RAVEL_FRIEND_STRUCT(Struct, ...)                                                                               \
  template <class Visit> friend RAVEL_DETAIL_DESCRIBE(Struct, __VA_ARGS__) static_assert(true)

#define RAVEL_DETAIL_DESCRIBE(Struct, ...)                                                                             \
  void ravel_describe(::ravel::detail::Tag<Struct>, [[maybe_unused]] Visit &&ravel_visit) {                            \
    __VA_OPT__(RAVEL_DETAIL_RESCAN_256(RAVEL_DETAIL_FIELDS(Struct, __VA_ARGS__)))                                      \
  }

// The preprocessor has no recursion: each rescan lets the deferred call take one more field.
#define RAVEL_DETAIL_FIELDS(Struct, field, ...)                                                                        \
  ravel_visit(#field, &Struct::field);                                                                                 \
  __VA_OPT__(RAVEL_DETAIL_MORE_FIELDS RAVEL_DETAIL_CALL(Struct, __VA_ARGS__))
#define RAVEL_DETAIL_MORE_FIELDS() RAVEL_DETAIL_FIELDS
#define RAVEL_DETAIL_CALL ()
#define RAVEL_DETAIL_RESCAN_256(...)                                                                                   \
  RAVEL_DETAIL_RESCAN_64(RAVEL_DETAIL_RESCAN_64(RAVEL_DETAIL_RESCAN_64(RAVEL_DETAIL_RESCAN_64(__VA_ARGS__))))
#define RAVEL_DETAIL_RESCAN_64(...)                                                                                    \
  RAVEL_DETAIL_RESCAN_16(RAVEL_DETAIL_RESCAN_16(RAVEL_DETAIL_RESCAN_16(RAVEL_DETAIL_RESCAN_16(__VA_ARGS__))))
#define RAVEL_DETAIL_RESCAN_16(...)                                                                                    \
  RAVEL_DETAIL_RESCAN_4(RAVEL_DETAIL_RESCAN_4(RAVEL_DETAIL_RESCAN_4(RAVEL_DETAIL_RESCAN_4(__VA_ARGS__))))
#define RAVEL_DETAIL_RESCAN_4(...)                                                                                     \
  RAVEL_DETAIL_RESCAN(RAVEL_DETAIL_RESCAN(RAVEL_DETAIL_RESCAN(RAVEL_DETAIL_RESCAN(__VA_ARGS__))))
#define RAVEL_DETAIL_RESCAN(...) __VA_ARGS__
