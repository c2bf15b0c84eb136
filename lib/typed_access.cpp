// Whether the items of an array are C++ objects of some type, and where.

#include "lib/data.h"
#include "lib/diagnostics.h"
#include "lib/views.h"

#include <fmt/format.h>

namespace ravel::detail {
namespace {

/// Works out where the C++ object of one item would start, from each of its leaves in turn.
class ObjectFinder {
public:
  ObjectFinder(const Array &array, const TypedAccess &access)
      : data_(array.data()), object_(access.item, nullptr, nullptr), access_(access) {}

  std::int64_t address(const HostCursor &item) {
    address_.reset();
    match(data_.layout().element(), item, access_.item, object_.root());
    return address_.value_or(0);
  }

  [[noreturn]] void refuse_layout() const {
    fail(Fault::bad_layout, fmt::format("the items are not laid out as C++ lays out {}", access_.item.type.text()),
         "take one field, use a[i], or make a copy with as<std::vector<T>>() or in Layout::aos()");
  }

private:
  void match(const LayoutNode &node, const HostCursor &at, const LayoutNode &wanted, const HostCursor &wanted_at) {
    expect_same_form(node, wanted);
    if (node.is_leaf() || is_sequence(node.type))
      return match_stored(node, at, wanted, wanted_at);
    if (node.type.kind() == Kind::fixed_array) {
      for (std::int64_t k = 0; k < std::min<std::int64_t>(node.type.length(), 2); ++k)
        match(node.element(), data_.element(node, at, {&k, 1}), wanted.element(),
              object_.element(wanted, wanted_at, {&k, 1}));
      return;
    }
    if (access_.writes && node.fixed_presence && !node.engage)
      refuse(node, Fault::read_only, "is one field of a larger option", "ask for const items");
    for (std::size_t i = 0; i < wanted.children.size(); ++i) {
      const std::string &name = wanted.type.fields()[i].name;
      if (node.type.find_field(name) < 0)
        throw Error(unknown_field(node.type, name));
      match(node.children[node.type.find_field(name)], at, wanted.children[i], wanted_at);
    }
  }

  /// A leaf, or the object of a C++ container.
  void match_stored(const LayoutNode &node, const HostCursor &at, const LayoutNode &wanted,
                    const HostCursor &wanted_at) {
    if (const MemorySpace &space = data_.space_of(node.site); access_.on_host && &space != &host_memory())
      refuse(node, Fault::memory_space, fmt::format("is on {}", space.name()),
             "bring it to the host with ravel::to, or take its address there with as_pointer");
    for_each_node(node, [&](const LayoutNode &part) {
      if (access_.writes && part.read_only && !wanted.read_only)
        refuse(part, Fault::read_only, "is const", "ask for const items");
    });
    const std::int64_t address = data_.locate(node.site, at) - object_.locate(wanted.site, wanted_at);
    const bool is_same_container = node.pointer.has_value() == wanted.pointer.has_value() && node.form == wanted.form &&
                                   node.owns_items == wanted.owns_items && node.element_bytes == wanted.element_bytes;
    if (!is_same_container || node.bits || node.is_encoded() || node.site.block != 0 ||
        address != address_.value_or(address))
      refuse_layout();
    address_ = address;
  }

  static void expect_same_form(const LayoutNode &node, const LayoutNode &wanted) {
    const Type a = node.type;
    const Type b = wanted.type;
    const bool is_same = a.kind() == Kind::opaque           ? a.text() == b.text()
                         : node.is_leaf() || is_sequence(a) ? a == b
                                                            : a.kind() == b.kind() && part_count(a) == part_count(b);
    if (!is_same)
      refuse(node, Fault::type, fmt::format("is {}, but is asked for as {}", a.text(), b.text()));
  }

  [[noreturn]] static void refuse(const LayoutNode &node, Fault fault, std::string reason, std::string advice = {}) {
    throw Error(
        {.fault = fault, .reason = std::move(reason), .advice = std::move(advice), .path = "array" + node.path});
  }

  Data data_;
  Data object_;
  const TypedAccess &access_;
  std::optional<std::int64_t> address_;
};

struct Objects {
  void *first;
  std::int64_t step; ///< in objects, from one item of the layout to the next
};

Objects find_objects(const Array &array, const TypedAccess &access) {
  const Data data(array.data());
  const Run items{data.first(data.layout(), data.root()), 1, 2};
  ObjectFinder finder(array, access);
  const std::int64_t first = finder.address(items[0]);
  const std::int64_t bytes = finder.address(items[1]) - first;
  const auto size = static_cast<std::int64_t>(access.size);
  if (bytes == 0 || bytes % size != 0 || first % static_cast<std::int64_t>(access.alignment) != 0)
    finder.refuse_layout();
  return {pointer_at(first), bytes / size};
}

} // namespace

void *strided_items(const Array &array, const TypedAccess &access, std::span<std::int64_t> extents,
                    std::span<std::int64_t> strides) {
  if (array.type().rank() != std::ssize(extents))
    fail(Fault::type, fmt::format("{} is asked for as a View of rank {}", array.type().text(), extents.size()));
  const Objects objects = find_objects(array, access);
  const Data data(array.data());
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    extents[axis] = data.extent(data.layout(), data.root(), axis);
    strides[axis] = data.stride(data.layout(), data.root(), axis) * objects.step;
  }
  return objects.first;
}

void *contiguous_items(const Array &array, const TypedAccess &access) {
  const Objects objects = find_objects(array, access);
  if (array.count() > 1 && (objects.step != 1 || !is_contiguous(array)))
    fail(Fault::bad_layout, "the items do not lie one after another", "use as_view, or make a copy with ravel::to");
  return objects.first;
}

} // namespace ravel::detail
