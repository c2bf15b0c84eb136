#pragma once

// Builds a HostType for any C++ type, once per type.

#include <ravel/describe.h>
#include <ravel/detail/host_type.h>
#include <ravel/half.h>

#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>

namespace ravel::detail {

template <class T> constexpr bool is_f16 = std::is_same_v<T, f16>;
template <class T> constexpr bool is_bf16 = std::is_same_v<T, bf16>;
#ifdef __FLT16_MAX__
template <> inline constexpr bool is_f16<_Float16> = true;
#endif
#ifdef __BFLT16_MAX__
template <> inline constexpr bool is_bf16<__bf16> = true;
#endif

template <class T>
concept FloatNumber = std::is_floating_point_v<T> || is_f16<std::remove_cv_t<T>> || is_bf16<std::remove_cv_t<T>>;
template <class T>
concept Number = (std::is_integral_v<T> || std::is_enum_v<T> || FloatNumber<T>) && sizeof(T) <= 8;

/// `std::complex` of `float` or `double`, and types made in its image.
template <class T>
concept ComplexNumber =
    (std::is_same_v<typename T::value_type, float> || std::is_same_v<typename T::value_type, double>) &&
    sizeof(T) == 2 * sizeof(typename T::value_type) && requires(T z) { z.real(), z.imag(); };

template <Number T> constexpr Scalar scalar_of() {
  if constexpr (std::is_enum_v<T>)
    return scalar_of<std::underlying_type_t<T>>();
  else if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>)
    return Scalar::boolean;
  else if constexpr (FloatNumber<T> && sizeof(T) == 2)
    return is_f16<std::remove_cv_t<T>> ? Scalar::f16 : Scalar::bf16;
  else if constexpr (FloatNumber<T>)
    return sizeof(T) == 4 ? Scalar::f32 : Scalar::f64;
  else
    return static_cast<Scalar>(static_cast<int>(std::is_signed_v<T> ? Scalar::i8 : Scalar::u8) +
                               std::countr_zero(sizeof(T)));
}

template <class T, template <class...> class Template> constexpr bool is_instance = false;
template <template <class...> class Template, class... T> constexpr bool is_instance<Template<T...>, Template> = true;
template <class T> constexpr bool is_std_array = false;
template <class T, std::size_t N> constexpr bool is_std_array<std::array<T, N>> = true;
template <class T> constexpr bool is_span = false;
template <class T, std::size_t N> constexpr bool is_span<std::span<T, N>> = true;
template <class T> constexpr bool is_tuple = false;
template <class... T> constexpr bool is_tuple<std::tuple<T...>> = (!std::is_reference_v<T> && ...);
template <class A, class B> constexpr bool is_tuple<std::pair<A, B>> = is_tuple<std::tuple<A, B>>;

struct IgnoreField {
  template <class Member> void operator()(const char *, Member) const {}
};
template <class T>
concept DescribedStruct = requires { ravel_describe(Tag<T>{}, IgnoreField{}); };
template <class T>
concept DescribedContainer = requires { Container<T>::data; };

/// `Outer` lists the structs that enclose `T`, so that a type that contains itself is found while compiling.
template <class T, class... Outer> const HostType &host_type();

template <class T> const char *signature() { return __PRETTY_FUNCTION__; }

/// The Itanium C++ ABI stores a pointer to a data member as the member's offset.
template <class Struct, class Member, class Base> std::size_t offset_of(Member Base::*member) {
  return std::bit_cast<std::size_t>(static_cast<Member Struct::*>(member));
}

/// The standard traits call a container of move-only items copyable, so look at the items too.
template <class T> constexpr bool is_copyable() {
  if constexpr (!std::is_default_constructible_v<T> || !std::is_copy_constructible_v<T>)
    return false;
  else if constexpr (requires { typename T::mapped_type; })
    return is_copyable<typename T::mapped_type>();
  else if constexpr (requires { requires !std::is_same_v<typename T::value_type, T>; })
    return std::is_copy_assignable_v<T> && is_copyable<typename T::value_type>();
  else
    return std::is_copy_assignable_v<T>;
}

template <class T> constexpr const char *opaque_reason() {
  if constexpr (is_instance<T, std::function> || std::is_function_v<std::remove_pointer_t<T>> ||
                std::is_member_function_pointer_v<T>)
    return "points to host code";
  else if constexpr (std::is_pointer_v<T>)
    return "is a pointer with no length";
  else if constexpr (requires { typename T::allocator_type; } || requires(T owner) { owner.get(), *owner; })
    return "owns memory outside the value";
  else if constexpr (requires(T view) { view.data(), view.size(); })
    return "points to memory outside the value";
  else if constexpr (requires(T number) { requires std::is_same_v<decltype(number.imag()), typename T::value_type>; })
    return "has parts that are neither float nor double";
  else if constexpr (std::is_arithmetic_v<T>)
    return "is wider than 64 bits";
  else if constexpr (std::is_union_v<T>)
    return "is a union";
  else
    return "has no RAVEL_STRUCT description";
}

template <class T> void describe_opaque(HostType &type, const char *reason) {
  type.reason = reason;
  type.object = {.size = sizeof(T), .alignment = alignof(T)}; // NOLINT(bugprone-sizeof-expression): T may be a pointer
  if constexpr (is_copyable<T>()) {
    type.object.construct = [](void *at) { ::new (at) T(); };
    type.object.assign = [](void *to, const void *from) { *static_cast<T *>(to) = *static_cast<const T *>(from); };
    type.object.destroy = [](void *at) { std::destroy_at(static_cast<T *>(at)); };
  }
}

template <class T, class... Outer> void describe_struct(HostType &type) {
  type.kind = Kind::record;
  ravel_describe(Tag<T>{}, [&]<class Member, class Base>(const char *name, Member Base::*member) {
    type.fields.push_back({name, offset_of<T>(member), &host_type<Member, T, Outer...>()});
  });
}

template <class Part> void describe_complex(HostType &type) {
  type.kind = Kind::record;
  type.is_complex = true;
  type.fields = {{"re", 0, &host_type<Part>()}, {"im", sizeof(Part), &host_type<Part>()}};
}

template <class T, class... Outer> void describe_tuple(HostType &type) {
  type.kind = Kind::tuple;
  // std::get only computes an address, so the tuple need not be constructed.
  T *tuple = std::allocator<T>().allocate(1);
  [[maybe_unused]] const auto offset = [&](const auto &member) {
    return reinterpret_cast<std::size_t>(std::addressof(member)) - reinterpret_cast<std::size_t>(tuple);
  };
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    type.fields = {HostField{"", offset(std::get<I>(*tuple)), &host_type<std::tuple_element_t<I, T>, Outer...>()}...};
  }(std::make_index_sequence<std::tuple_size_v<T>>());
  std::allocator<T>().deallocate(tuple, 1);
}

template <class T, class... Outer> void describe_optional(HostType &type) {
  using Payload = typename T::value_type;
  type.kind = Kind::option;
  // Both libstdc++ and libc++ keep the payload first, and the flag right behind it.
  type.fields = {{"has_value", sizeof(Payload), &host_type<bool>()}, // NOLINT(bugprone-sizeof-expression)
                 {"value", 0, &host_type<Payload, Outer...>()}};
  type.has_trivial_payload =
      std::is_trivially_destructible_v<Payload> && std::is_trivially_copy_constructible_v<Payload>;
  if constexpr (std::is_default_constructible_v<Payload>)
    type.engage = [](void *option, bool has_value) {
      if (has_value)
        static_cast<T *>(option)->emplace();
      else
        static_cast<T *>(option)->reset();
    };
}

inline HostWord member_word(std::size_t offset, Scalar type = Scalar::i64) {
  return {.source = HostWord::Source::member, .value = static_cast<std::int64_t>(offset), .type = type};
}

/// `Read` is a lambda without captures that takes the container.
template <class T, class Read> HostWord function_word(Read) {
  return {.source = HostWord::Source::function, .function = [](const void *container) {
            const auto value = Read()(*const_cast<T *>(static_cast<const T *>(container)));
            if constexpr (std::is_pointer_v<decltype(value)>)
              return reinterpret_cast<std::int64_t>(value);
            else
              return static_cast<std::int64_t>(value);
          }};
}

/// Whether a vector's last words are its begin, end and capacity, which generated code can then read for itself.
template <class Vector>
constexpr bool ends_in_three_pointers = std::is_pointer_v<typename Vector::pointer> &&
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
                                        alignof(Vector) == alignof(void *); // an allocator's state comes first
#else
                                        sizeof(Vector) == 3 * sizeof(void *);
#endif

template <class T, class... Outer> void describe_vector(HostType &type) {
  using Element = typename T::value_type;
  type.kind = Kind::list;
  type.element = &host_type<Element, Outer...>();
  type.owns_items = true;
  if constexpr (std::is_default_constructible_v<Element> && std::is_move_constructible_v<Element>)
    type.resize = [](void *list, std::int64_t n) { *static_cast<T *>(list) = T(static_cast<std::size_t>(n)); };
  if constexpr (std::is_same_v<Element, bool>) {
    static constexpr BitAccess bits{
        [](const void *list, std::int64_t i) -> bool { return static_cast<const T *>(list)->begin()[i]; },
        [](void *list, std::int64_t i, bool value) { static_cast<T *>(list)->begin()[i] = value; }};
    type.bits = &bits;
    type.data = function_word<T>([](T &list) { return &list; });
    type.extents = {function_word<T>([](T &list) { return list.size(); })};
  } else if constexpr (ends_in_three_pointers<T>) {
    type.data = member_word(sizeof(T) - 3 * sizeof(void *));
  } else {
    type.data = function_word<T>([](T &list) { return list.data(); });
    type.extents = {function_word<T>([](T &list) { return list.size(); })};
  }
}

template <class T, class... Outer> void describe_span(HostType &type) {
  type.kind = Kind::list;
  type.element = &host_type<typename T::element_type, Outer...>();
  type.data = member_word(0);
  if constexpr (T::extent == std::dynamic_extent)
    type.extents = {member_word(sizeof(void *))};
  else
    type.extents = {HostWord{.value = static_cast<std::int64_t>(T::extent)}};
}

/// The words for one member of the container trait. `Entry` is a lambda without captures that returns the member.
template <class T, class Entry> void append_words(std::vector<HostWord> &words, Entry entry) {
  using Given = decltype(entry());
  if constexpr (is_instance<Given, std::tuple>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (append_words<T>(words, [] { return std::get<I>(Entry()()); }), ...);
    }(std::make_index_sequence<std::tuple_size_v<Given>>());
  } else if constexpr (std::is_integral_v<Given>) {
    words.push_back({.value = static_cast<std::int64_t>(entry())});
  } else if constexpr (std::is_member_object_pointer_v<Given>) {
    using Member = std::remove_cvref_t<std::invoke_result_t<Given, T &>>;
    if constexpr (std::is_pointer_v<Member>) {
      words.push_back(member_word(offset_of<T>(entry())));
    } else if constexpr (std::is_integral_v<Member>) {
      words.push_back(member_word(offset_of<T>(entry()), scalar_of<Member>()));
    } else {
      using Integer = std::remove_cvref_t<decltype(std::declval<Member &>()[0])>;
      for (std::size_t at = 0; at < sizeof(Member); at += sizeof(Integer))
        words.push_back(member_word(offset_of<T>(entry()) + at, scalar_of<Integer>()));
    }
  } else {
    words.push_back(function_word<T>([](T &container) { return std::invoke(Entry()(), container); }));
  }
}

template <class T, class... Outer> void describe_container(HostType &type) {
  using Trait = Container<T>;
  using Pointer = std::remove_cvref_t<std::invoke_result_t<decltype(Trait::data), T &>>;
  static_assert(std::is_pointer_v<Pointer>, "ravel::Container<T>::data must give a pointer to the first element");
  type.kind = Kind::nd_array;
  type.element = &host_type<std::remove_pointer_t<Pointer>, Outer...>();
  std::vector<HostWord> data;
  append_words<T>(data, [] { return Trait::data; });
  type.data = data.front();
  append_words<T>(type.extents, [] { return Trait::extents; });
  if constexpr (requires { Trait::strides; })
    append_words<T>(type.strides, [] { return Trait::strides; });
}

template <class Qualified, class... Outer> HostType describe() {
  using T = std::remove_cv_t<Qualified>;
  HostType type;
  type.signature = signature<T>();
  type.size = sizeof(T); // NOLINT(bugprone-sizeof-expression): T may be a pointer
  type.is_const = std::is_const_v<Qualified>;
  if constexpr (Number<T>) {
    type.kind = Kind::scalar;
    type.scalar = scalar_of<T>();
  } else if constexpr ((std::is_same_v<T, Outer> || ...)) {
    describe_opaque<T>(type, "contains itself, so its nesting has no end");
  } else if constexpr (DescribedContainer<T>) {
    describe_container<T, Outer...>(type);
  } else if constexpr (DescribedStruct<T>) {
    describe_struct<T, Outer...>(type);
  } else if constexpr (ComplexNumber<T>) {
    describe_complex<typename T::value_type>(type);
  } else if constexpr (std::is_bounded_array_v<T>) {
    type.kind = Kind::fixed_array;
    type.element = &host_type<std::remove_extent_t<T>, Outer...>();
    type.length = std::extent_v<T>;
  } else if constexpr (is_std_array<T>) {
    type.kind = Kind::fixed_array;
    type.element = &host_type<typename T::value_type, Outer...>();
    type.length = std::tuple_size_v<T>;
  } else if constexpr (is_tuple<T>) {
    describe_tuple<T, Outer...>(type);
  } else if constexpr (is_instance<T, std::optional>) {
    describe_optional<T, Outer...>(type);
  } else if constexpr (is_instance<T, std::vector>) {
    describe_vector<T, Outer...>(type);
  } else if constexpr (is_span<T>) {
    describe_span<T, Outer...>(type);
  } else {
    describe_opaque<T>(type, opaque_reason<T>());
  }
  return type;
}

template <class T, class... Outer> const HostType &host_type() {
  // Never destroyed, so that a static object's destructor can still launch a kernel.
  static const HostType *const type = new HostType(describe<T, Outer...>());
  return *type;
}

template <class T> const LayoutNode &host_layout() {
  static const LayoutNode &layout = layout_of(host_type<std::remove_cv_t<T>>());
  return layout;
}

} // namespace ravel::detail
