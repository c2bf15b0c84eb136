#include "lib/diagnostics.h"
#include "lib/plan.h"

#include <fmt/format.h>

namespace ravel {

using detail::LayoutRule;

Layout::Layout(LayoutRule rule) : rule_(std::make_shared<LayoutRule>(std::move(rule))) {}

// These two are default arguments, so they are made once.

Layout Layout::aos() {
  static const auto *const layout = new Layout({.form = LayoutRule::Form::together});
  return *layout;
}

Layout Layout::soa() {
  static const auto *const layout = new Layout({.form = LayoutRule::Form::split});
  return *layout;
}

Layout Layout::aosoa(int block) {
  if (block < 1)
    detail::fail(Fault::bad_layout, fmt::format("a block of an AoSoA layout cannot have {} items", block));
  return Layout({.form = LayoutRule::Form::together, .block = block == 1 ? 0 : block});
}

Layout Layout::mixed(std::function<Layout(std::string_view, Type)> choose) {
  if (!choose)
    detail::fail(Fault::bad_layout, "a mixed layout needs a function that chooses");
  return Layout({.form = LayoutRule::Form::mixed, .choose = std::move(choose)});
}

Layout Layout::structure(std::size_t size, std::vector<Member> members) {
  return Layout(
      {.form = LayoutRule::Form::structure, .size = static_cast<std::int64_t>(size), .members = std::move(members)});
}

Layout Layout::with_32_bit_offsets() const {
  LayoutRule rule = *rule_;
  rule.offsets = Scalar::i32;
  return Layout(std::move(rule));
}

} // namespace ravel
