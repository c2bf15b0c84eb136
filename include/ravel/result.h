#pragma once

#include <ravel/argument.h>

#include <optional>
#include <string_view>
#include <vector>

namespace ravel {

/// What a kernel returned, if anything.
class RAVEL_API Result {
public:
  Result() = default;
  Result(Type type, std::vector<std::int64_t> leaves) : type_(type), leaves_(std::move(leaves)) {}

  bool has_value() const { return type_.has_value(); }
  /// Throws if the kernel returned nothing, as the members below do.
  Type type() const;
  /// A field of a record, or a member of a tuple by "0", "1" and so on.
  Result operator[](std::string_view field) const;

  /// Converts by the rule for stores: records match by field name, and narrowing is an error.
  template <class T> T as() const {
    T value{};
    store(value);
    return value;
  }

  /// Each scalar as a word, in order.
  const std::vector<std::int64_t> &leaves() const { return leaves_; }

private:
  void store(const Argument &into) const;

  std::optional<Type> type_;
  std::vector<std::int64_t> leaves_;
};

} // namespace ravel
