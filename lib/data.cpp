#include "lib/data.h"

#include "lib/diagnostics.h"
#include "lib/presence.h"
#include "lib/views.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace ravel::detail {
namespace {

template <class Offset> bool never_fall(std::int64_t address, std::int64_t rows) {
  const auto offset = [&](std::int64_t row) {
    Offset value = 0;
    std::memcpy(&value, pointer_at(address + row * std::int64_t{sizeof value}), sizeof value);
    return value;
  };
  int falls = 0;
  for (std::int64_t row = 0; row < rows; ++row)
    falls |= offset(row + 1) < offset(row) ? 1 : 0;
  return falls == 0;
}

class StructureCheck {
public:
  StructureCheck(const Data &data, const std::string &name) : data_(data), name_(name) {}

  /// `items` holds every instance of `node`, so that a row has its number in the offsets.
  void check(const LayoutNode &node, const Run &items) {
    if (!node.needs_structure_check)
      return;
    if (node.type.kind() == Kind::fixed_array) {
      for (std::int64_t i = 0; i < items.count; ++i)
        data_.for_each_element(node, items[i], [&](const HostCursor &at) { check(node.element(), {at, 0, 1}); });
    } else if (is_option(node.type) && has_guarded_pointer(node)) {
      for (std::int64_t i = 0; i < items.count; ++i)
        if (is_present(data_, node, items[i]))
          check(node.payload(), {items[i], 0, 1});
    } else if (!is_sequence(node.type)) {
      for (const LayoutNode &child : node.children)
        check(child, items);
    } else if (node.nested && !node.pointer) {
      check_offsets(node, items);
    } else {
      for (std::int64_t i = 0; i < items.count; ++i)
        check_container(node, items[i]);
    }
  }

  std::vector<Diagnostic> found;

private:
  void check_container(const LayoutNode &node, const HostCursor &at) {
    for (std::size_t axis = 0; axis < node.extents.size(); ++axis)
      if (const std::int64_t extent = data_.read(node.extents[axis], at); extent < 0)
        return report(node, fmt::format("axis {} has the extent {}", axis, extent));
    if (node.pointer && data_.read(*node.pointer, at) == 0 && data_.run_count(node, at) > 0)
      return report(node, "has elements but a null pointer");
    if (node.element().needs_structure_check)
      for (std::int64_t which = 0, runs = data_.run_count(node, at); which < runs; ++which)
        check(node.element(), data_.run(node, at, which));
  }

  void check_offsets(const LayoutNode &node, const Run &rows) {
    if (rows.count == 0)
      return;
    const std::int64_t items = data_.read(node.item_count, rows.first);
    const bool is_sound = node.owns_items || are_plainly_sound(node, rows, items);
    for (std::int64_t row = 0; row < rows.count && !is_sound; ++row) {
      const std::int64_t start = data_.read(node.start, rows[row]);
      const std::int64_t end = data_.read(node.end, rows[row]);
      if (start >= 0 && start <= end && end <= items)
        continue;
      return report(bad_offsets(name_ + node.path, row, start, end, items));
    }
    check(node.element(), {{rows.first.origin, 0, 0}, 1, items});
  }

  /// The quick test, for offsets that lie one after another.
  bool are_plainly_sound(const LayoutNode &node, const Run &rows, std::int64_t items) const {
    const Site &site = node.start.site;
    if (node.form != Extents::end_offset || rows.step != 1 || site.block != 0 ||
        site.stride != size_of(node.start.type))
      return false;
    const std::int64_t first = data_.locate(site, rows.first);
    return data_.read(node.start, rows.first) >= 0 && data_.read(node.end, rows[rows.count - 1]) <= items &&
           (node.start.type == Scalar::i32
                ? never_fall<std::int32_t>(first, rows.count)
                : node.start.type == Scalar::i64 && never_fall<std::int64_t>(first, rows.count));
  }

  void report(const LayoutNode &node, std::string reason) {
    report({.fault = Fault::bad_layout, .reason = std::move(reason), .path = name_ + node.path});
  }

  /// Once for each path, however many rows share the fault.
  void report(Diagnostic fault) {
    if (std::ranges::find(found, fault.path, &Diagnostic::path) == found.end())
      found.push_back(std::move(fault));
  }

  const Data &data_;
  const std::string &name_;
};

} // namespace

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  // The margin lets callers add padding without checking again.
  constexpr Wide limit = Wide{1} << 62;
  if (Wide{a} * b > limit)
    fail(Fault::too_large, fmt::format("a size of {} x {} is more than 2^62", a, b));
  return a * b;
}

Diagnostic bad_offsets(std::string path, std::int64_t row, std::int64_t start, std::int64_t end, std::int64_t items) {
  const std::string cause = start < 0     ? "starts before the first item"
                            : end < start ? "ends before it starts"
                                          : fmt::format("runs past the {} items", items);
  return {.fault = Fault::bad_offsets,
          .reason = fmt::format("row {} has the offsets {} to {}, so it {}", row, start, end, cause),
          .advice = "offsets must not fall, and must lie between 0 and the number of items",
          .path = std::move(path),
          .index = row,
          .extent = items};
}

std::vector<Diagnostic> check_structure(const Data &data, const std::string &name) {
  StructureCheck check(data, name);
  check.check(data.layout(), {data.root(), 0, 1});
  return std::move(check.found);
}

} // namespace ravel::detail
