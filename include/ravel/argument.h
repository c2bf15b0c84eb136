#pragma once

#include <ravel/detail/reflect.h>
#include <ravel/error.h>

#include <memory>
#include <type_traits>

namespace ravel {

class Array;
class Mirror;

namespace detail {
struct ArrayData;
class WriteMarks;
} // namespace detail

/// A scalar argument whose value is compiled into the kernel.
template <detail::Number T> struct Constant {
  T value;
};

template <detail::Number T> Constant<T> constant(T value) { return {value}; }

/// A borrowed reference to any data that Ravel can describe: a C++ object, an `Array`, a `Mirror` or a `Constant`.
class Argument {
public:
  template <class T>
    requires(!std::is_same_v<std::remove_cvref_t<T>, Argument>)
  Argument(T &&value) : read_only_(std::is_const_v<std::remove_reference_t<T>>) {
    using Plain = std::remove_cvref_t<T>;
    if constexpr (std::is_same_v<Plain, Array>) {
      array_ = &value.data();
      layout_ = &value.layout_tree();
    } else if constexpr (std::is_same_v<Plain, Mirror>) {
      array_ = &value.data();
      layout_ = &value.layout_tree();
      marks_ = &value.write_marks();
    } else if constexpr (detail::is_instance<Plain, Constant>) {
      layout_ = &detail::host_layout<decltype(value.value)>();
      object_ = std::addressof(value.value);
      is_constant_ = true;
    } else {
      layout_ = &detail::host_layout<Plain>();
      object_ = std::addressof(value);
    }
  }

  Type type() const { return detail::type_of(*layout_); }
  bool is_read_only() const { return read_only_; }
  bool is_constant() const { return is_constant_; }

  const detail::LayoutNode &layout_tree() const { return *layout_; }
  /// The C++ object, or null for an `Array`.
  const void *object() const { return object_; }
  const detail::ArrayData *array() const { return array_; }
  /// Where whoever writes to a `Mirror` says so; null for other data.
  detail::WriteMarks *write_marks() const { return marks_; }

  /// The same scalar, compiled into the kernel or not.
  Argument as_constant(bool is_constant) const {
    Argument result = *this;
    result.is_constant_ = is_constant;
    return result;
  }

  /// A copy of the data, passed in the same way.
  Argument redirected(const detail::LayoutNode &layout, const void *object, const detail::ArrayData *array) const {
    Argument result = *this;
    result.layout_ = &layout;
    result.object_ = object;
    result.array_ = array;
    result.marks_ = nullptr;
    return result;
  }

private:
  const detail::LayoutNode *layout_ = nullptr;
  const void *object_ = nullptr;
  const detail::ArrayData *array_ = nullptr;
  detail::WriteMarks *marks_ = nullptr;
  bool read_only_;
  bool is_constant_ = false;
};

/// The type that kernels see for a C++ type.
template <class T> Type type_of() { return detail::type_of(detail::host_layout<T>()); }

/// One diagnostic for each leaf that is not a bitstype, used or not, with paths that start at `name`.
RAVEL_API std::vector<Diagnostic> validate(Type type, std::string_view name = "value");

template <class T> std::vector<Diagnostic> validate(std::string_view name = "value") {
  return validate(type_of<T>(), name);
}

} // namespace ravel
