#include "python/members.h"

#include "lib/tensor.h"

#include <nanobind/stl/string.h>

#include <algorithm>

namespace ravel::python {

using namespace detail;

namespace {

struct Known {
  std::vector<nb::object> names;
  std::vector<const LayoutNode *> parts;
  const LayoutNode *layout = nullptr;
};

/// By a hash of its addresses, since a program's calls mostly repeat the very same strings. The GIL guards it.
auto *const known = new std::array<Known, 61>;

} // namespace

Members::Members(nb::handle whole, std::pmr::memory_resource *memory) : names_(memory), values_(memory) {
  values_.reserve(nb::len(whole));
  if (PyDict_Check(whole.ptr())) {
    names_.reserve(values_.capacity());
    for (const auto &[name, value] : nb::borrow<nb::dict>(whole)) {
      names_.push_back(nb::borrow(name));
      values_.push_back(nb::borrow(value));
    }
    return;
  }
  for (const nb::handle value : nb::borrow<nb::tuple>(whole))
    values_.push_back(nb::borrow(value));
  if (!PyTuple_CheckExact(whole.ptr()))
    for (const nb::handle name : nb::getattr(whole, "_fields", nb::tuple()))
      names_.push_back(nb::borrow(name));
  if (names_.size() != values_.size())
    names_.clear();
}

std::vector<std::string> Members::names() const {
  std::vector<std::string> texts(names_.size());
  for (std::size_t i = 0; i < texts.size(); ++i)
    if (!nb::try_cast(names_[i], texts[i]))
      nb::raise_type_error("the keys of a dict name fields, so they must be str, not %s", nb::repr(names_[i]).c_str());
  return texts;
}

const LayoutNode &Members::layout(std::span<const Argument> parts, std::int64_t spacing) const {
  const auto layout_of = [](const Argument &part) { return &part.layout_tree(); };
  std::uint64_t hash = 0;
  for (const nb::object &name : names_)
    hash = 31 * hash + address_of(name.ptr());
  for (const Argument &part : parts)
    hash = 31 * hash + address_of(layout_of(part));
  Known &entry = (*known)[hash % known->size()];
  if (!entry.layout || !std::ranges::equal(entry.parts, parts, {}, {}, layout_of) ||
      !std::ranges::equal(entry.names, names_, [](nb::handle a, nb::handle b) { return a.is(b); })) {
    Known made{{names_.begin(), names_.end()}, std::vector<const LayoutNode *>(parts.size())};
    std::ranges::transform(parts, made.parts.begin(), layout_of);
    made.layout = &side_by_side(names(), made.parts, spacing);
    entry = std::move(made);
  }
  return *entry.layout;
}

} // namespace ravel::python
