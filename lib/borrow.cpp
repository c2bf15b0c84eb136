// Arrays over memory that something else owns, and arrays composed of other arrays.

#include "lib/borrow.h"

#include "lib/allocation.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/views.h"

#include <ravel/array.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace detail;

namespace {

Array finish_checked(Composer &composer, LayoutNode root) {
  const Array array = composer.finish(std::move(root));
  throw_all(check_structure(Data(array.data()), "array"));
  return array;
}

void make_read_only(LayoutNode &tree) {
  for_each_node(tree, [](LayoutNode &node) { node.read_only = node.is_leaf(); });
}

Array view_of(const Argument &owner, const LayoutNode &container) {
  const Data data(owner);
  const HostCursor at = data.root();
  Composer composer;
  LayoutNode root(container.type);
  root.children = container.children;
  composer.anchor(root.children.front(), data.first(container, at).origin);
  for (int axis = 0; axis < container.type.rank(); ++axis) {
    root.extents.push_back(composer.add(data.extent(container, at, axis)));
    if (!container.strides.empty())
      root.strides.push_back(composer.add(data.stride(container, at, axis)));
  }
  if (owner.is_read_only())
    make_read_only(root);
  return finish_checked(composer, std::move(root));
}

struct ColumnLength {
  std::string path;
  std::int64_t length;
};

void expect_equal_lengths(const std::vector<ColumnLength> &columns) {
  std::vector<Diagnostic> faults;
  for (const auto &[path, length] : columns)
    if (const ColumnLength &first = columns.front(); length != first.length)
      faults.push_back(
          {.fault = Fault::unequal_length,
           .reason = fmt::format("has {}, but {} has {}", counted(length, "item"), first.path, first.length),
           .advice = "the columns of an array of records must be equally long",
           .path = path,
           .other_path = first.path,
           .extent = length});
  throw_all(std::move(faults));
}

Array columns_of(const Argument &owner, const LayoutNode &node) {
  if (is_sequence(node.type))
    return view_of(owner, node);
  if (node.type.fields().empty())
    throw Error({.fault = Fault::type,
                 .reason = "is not a column",
                 .advice = "every described field must be a container or a struct of them; ravel::zip takes any few",
                 .path = "columns" + node.path,
                 .type = node.type.text()});
  std::vector<Column> parts;
  parts.reserve(node.children.size());
  for (std::size_t i = 0; i < node.children.size(); ++i)
    parts.push_back({node.type.fields()[i].name, columns_of(owner, node.children[i])});
  return zip_as(parts, node.type.kind(), "columns" + node.path + ".");
}

} // namespace

ItemRange detail::item_range(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  if (std::ranges::find(shape, 0) != shape.end())
    return {0, 0};
  ItemRange range;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t reach = checked_product(shape[axis] - 1, std::abs(std::max(strides[axis], -INT64_MAX)));
    if (reach > INT64_MAX - range.count)
      fail(Fault::too_large, "the strides reach over more than 2^63 items");
    range.before += strides[axis] < 0 ? reach : 0;
    range.count += reach;
  }
  return range;
}

Array detail::immutable_view(const Array &array) {
  LayoutNode tree = array.layout_tree();
  for_each_node(tree, [](LayoutNode &node) { node.read_only = node.immutable = node.is_leaf(); });
  ArrayData view = array.data();
  view.layout = &intern(std::move(tree));
  return as_array(std::move(view));
}

Array detail::borrow_container(const Argument &container) {
  if (container.array() || !is_sequence(container.type()))
    fail(Fault::type, fmt::format("ravel::view takes a C++ container, not {}",
                                  container.array() ? "an Array" : container.type().text()));
  throw_all(check_structure(Data(container), "container"));
  return view_of(container, container.layout_tree());
}

Array detail::list_of_one(const Argument &object) {
  Composer composer;
  LayoutNode item = object.layout_tree();
  composer.anchor(item, address_of(object.object()));
  return composer.finish(composer.list_of(std::move(item), 1));
}

Array detail::borrow_columns(const Argument &struct_of_columns) {
  if (is_sequence(struct_of_columns.type()))
    fail(Fault::type,
         fmt::format("ravel::columns takes a struct of containers, not {}", struct_of_columns.type().text()));
  const Data data(struct_of_columns);
  throw_all(check_structure(data, "columns"));
  // All at once, however deep the structs of columns nest.
  std::vector<ColumnLength> lengths;
  for_each_node(data.layout(), [&](const LayoutNode &node) {
    if (is_sequence(node.type) && !node.nested)
      lengths.push_back({"columns" + node.path, data.extent(node, data.root(), 0)});
  });
  expect_equal_lengths(lengths);
  return columns_of(struct_of_columns, struct_of_columns.layout_tree());
}

Array detail::zip_as(const std::vector<Column> &columns, Kind kind, const std::string &path) {
  if (columns.empty())
    fail(Fault::bad_layout, "an array of records needs at least one column");
  Composer composer;
  std::vector<LayoutNode> items;
  std::vector<Field> fields;
  std::vector<Type> members;
  std::vector<ColumnLength> lengths;
  for (const auto &[name, values] : columns) {
    items.push_back(composer.adopt_items(values, path + name));
    fields.push_back({name, members.emplace_back(items.back().type)});
    lengths.push_back({path + name, values.size()});
  }
  expect_equal_lengths(lengths);
  LayoutNode record(kind == Kind::tuple    ? Type::tuple(members)
                    : kind == Kind::option ? Type::option(members.back())
                                           : Type::record(std::move(fields)));
  record.children = std::move(items);
  // Copies count on an owned row under a null being empty, and these need not be.
  if (kind == Kind::option)
    for_each_node(record, [](LayoutNode &node) { node.owns_items = false; });
  return finish_checked(composer, composer.list_of(std::move(record), lengths.front().length));
}

Array zip(const std::vector<Column> &columns) { return zip_as(columns, Kind::record); }

Array detail::fixed_arrays_over(const Array &items, std::int64_t length, std::int64_t count) {
  Composer composer;
  LayoutNode array(Type::fixed_array(items.type().element(), length));
  array.children.push_back(composer.adopt_items(items.slice(0, checked_product(length, count)), "items"));
  return finish_checked(composer, composer.list_of(std::move(array), count));
}

Array detail::lists_over(const Array &offsets, const Array &items, Offsets trust) {
  const Type type = offsets.type().element();
  Composer composer;
  const Site site = composer.adopt_items(offsets, "offsets").site;
  LayoutNode row(Type::list(items.type().element()));
  row.children.push_back(composer.adopt_items(items, "items"));
  row.form = Extents::end_offset;
  row.start = row.end = {.source = Word::Source::stored, .site = site, .type = type.scalar()};
  if (site.block != 0)
    ++row.end.site.skipped;
  else
    row.end.site.offset += site.stride;
  row.item_count = composer.add(items.size());
  row.owns_items = trust == Offsets::sound;
  return finish_checked(composer, composer.list_of(std::move(row), offsets.size() - 1));
}

Array detail::borrow_buffers(Type element, const Layout &layout, const std::vector<void *> &buffers,
                             const std::vector<std::int64_t> &shape, const WrapOptions &options,
                             FunctionRef<MemorySpace &(const void *)> space_of) {
  if (element.node().has_sequence)
    fail(Fault::bad_layout, fmt::format("raw memory cannot hold {}, which has lists in it", element.text()),
         "wrap the offsets and the items apart, and join them with ravel::lists and ravel::zip");
  const Plan plan = plan_layout(array_type(element, shape), layout, {.borrowed = true});
  if (buffers.size() != plan.buffers.size())
    fail(Fault::bad_layout, fmt::format("this layout of {} has {}, but got {}", element.text(),
                                        counted(plan.buffers.size(), "buffer"), counted(buffers.size(), "pointer")));
  if (!options.strides.empty() && options.strides.size() != shape.size())
    fail(Fault::bad_layout, fmt::format("a shape of {} got {}", counted(shape.size(), "extent"),
                                        counted(options.strides.size(), "stride")));

  Census census = census_of_shape(plan, shape);
  const ItemRange range =
      options.strides.empty() ? ItemRange{0, census.front().items} : item_range(shape, options.strides);
  census.front().items = range.count;
  ArrayData array{nullptr, std::vector<std::int64_t>(plan.slot_count), std::vector<Buffer>(plan.slot_count)};
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const BufferPlan &buffer = plan.buffers[i];
    if (!buffers[i] && range.count > 0)
      fail(Fault::bad_layout, fmt::format("pointer {} is null, but the array has elements", i + 1));
    if (range.before > 0 && buffer.block > 1)
      fail(Fault::unsupported, "an AoSoA layout cannot be wrapped with a negative stride");
    array.slots[buffer.slot] = address_of(buffers[i]) - range.before * buffer.per_item * buffer.block_bytes;
    MemorySpace &space = options.device ? options.device->memory() : space_of(buffers[i]);
    array.buffers[buffer.slot] = {&space, nullptr, buffer_bytes(buffer, census)};
  }
  write_structure(plan, census, array.slots);

  Composer composer;
  for (int slot = 0; slot < plan.slot_count; ++slot)
    composer.add(array.slots[slot], array.buffers[slot]);
  LayoutNode root = *plan.layout;
  for (const std::int64_t stride : options.strides)
    root.strides.push_back(composer.add(stride));
  if (range.before > 0)
    root.start = composer.add(range.before);
  if (options.read_only)
    make_read_only(root);
  const Array result = finish_checked(composer, std::move(root));
  if (result.device().is_gpu())
    expect_aligned(result.data());
  return result;
}

} // namespace ravel
