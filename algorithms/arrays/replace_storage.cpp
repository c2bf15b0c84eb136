#include "lib/allocation.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/views.h"

#include <ravel/array_ops.h>

#include <fmt/format.h>

#include <set>

namespace ravel {

using namespace detail;

namespace {

using Replace = std::function<Array(std::string_view, const Array &)>;

/// Whether the values of each leaf, and no others, can be had as one list without a copy.
bool has_whole_columns(const Array &array) {
  const LayoutNode &root = array.layout_tree();
  bool all =
      is_contiguous(array) && (root.start.source == Word::Source::constant || !root.element().type.node().has_sequence);
  for_each_node(root, [&](const LayoutNode &node) {
    all &= node.element_bytes == 0 && !node.pointer && !node.engage && !node.site.is_bit();
  });
  return all;
}

class Replacer {
public:
  Replacer(const Array &array, const Replace &replace) : array_(array), replace_(replace) {}

  Array run() {
    const Data data(array_.data());
    LayoutNode items =
        rebuild(data.layout().element(), data.first(data.layout(), data.root()).item, array_.count(), "");
    MemorySpace *home = spaces_.size() == 1 ? *spaces_.begin() : nullptr;
    const Array flat = composer_.finish(composer_.list_of(std::move(items), array_.count()));
    return (home ? as_array(move_array(flat.data(), *home)) : flat).reshape(array_.shape());
  }

private:
  /// Of the `count` instances of `node` from `first` on.
  LayoutNode rebuild(const LayoutNode &node, std::int64_t first, std::int64_t count, const std::string &path) {
    if (node.type.kind() == Kind::scalar)
      return replaced(instances_at(array_, node, {0, first, 0}, count), path);
    if (node.type.rank() == 0 && !is_option(node.type) && !node.is_leaf())
      return rebuild_fields(node, first, count, path);
    LayoutNode shell = node;
    if (!node.is_leaf())
      shell.children.pop_back();
    shell = composer_.adopt(array_.data(), std::move(shell), first);
    if (node.is_leaf())
      return shell;
    if (node.type.kind() == Kind::fixed_array) {
      first *= node.type.length();
      count *= node.type.length();
    } else if (is_sequence(node.type)) {
      first = 0;
      count = array_.data().slots[node.item_count.value];
    }
    shell.children.push_back(rebuild(node.children.back(), first, count, path));
    shell.type = wrapped_like(node.type, shell.children.back().type);
    return shell;
  }

  LayoutNode rebuild_fields(const LayoutNode &node, std::int64_t first, std::int64_t count, const std::string &path) {
    LayoutNode result(node.type);
    std::vector<Field> fields;
    std::vector<Type> members;
    bool has_changed = false;
    for (const auto &[name, type] : node.type.fields()) {
      result.children.push_back(
          rebuild(node.children[fields.size()], first, count, path.empty() ? name : fmt::format("{}.{}", path, name)));
      fields.push_back({name, members.emplace_back(result.children.back().type)});
      has_changed |= members.back() != type;
    }
    if (has_changed)
      result.type = node.type.kind() == Kind::tuple ? Type::tuple(members)
                    : node.type.is_complex() && members[0] == members[1] && is_float(members[0].scalar())
                        ? Type::complex(members[0].scalar())
                        : Type::record(std::move(fields));
    return result;
  }

  LayoutNode replaced(const Array &values, const std::string &path) {
    const Array column = replace_(path, values);
    if (column.type().element().kind() != Kind::scalar || column.count() != values.size())
      throw Error({.fault = column.count() == values.size() ? Fault::type : Fault::unequal_length,
                   .reason = fmt::format("has {}, but is replaced by {} of {}", counted(values.size(), "number"),
                                         column.count(), column.type().element().text()),
                   .path = path});
    spaces_.insert(&column.device().memory());
    return composer_.adopt_items(column, path);
  }

  const Array &array_;
  const Replace &replace_;
  Composer composer_;
  std::set<MemorySpace *> spaces_;
};

} // namespace

Array replace_storage(const Array &array, const Replace &replace) {
  return Replacer(has_whole_columns(array) ? array : to(array.device(), array), replace).run();
}

} // namespace ravel
