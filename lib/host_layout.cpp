// Turns what reflection found out about a C++ type into a Type and a layout.

#include "lib/diagnostics.h"
#include "lib/layout_node.h"

#include <fmt/format.h>

namespace ravel::detail {
namespace {

/// From `const char *signature() [with T = Name]`, in the spelling that people use.
std::string cpp_name(const HostType &host) {
  const std::string_view signature = host.signature;
  const std::size_t first = signature.find("T = ") + 4;
  std::string name(signature.substr(first, signature.rfind(']') - first));
  constexpr std::pair<std::string_view, std::string_view> respellings[] = {{"__cxx11::", ""},
                                                                           {"basic_string<char>", "string"},
                                                                           {"basic_string_view<char>", "string_view"},
                                                                           {"> >", ">>"},
                                                                           {"(anonymous namespace)::", ""},
                                                                           {"{anonymous}::", ""},
                                                                           {" (", "("},
                                                                           {" *", "*"}};
  for (const auto &[from, to] : respellings)
    for (std::size_t at = name.find(from); at != std::string::npos; at = name.find(from, at))
      name.replace(at, from.size(), to);
  return name;
}

Word word_at(const HostWord &host, Site container) {
  switch (host.source) {
  case HostWord::Source::constant: return {.value = host.value};
  case HostWord::Source::function:
    return {.source = Word::Source::computed, .site = container, .function = host.function};
  case HostWord::Source::member: break;
  }
  container.offset += host.value;
  return {.source = Word::Source::stored, .site = container, .type = host.type};
}

LayoutNode place(const HostType &host, Site site, bool is_const);

LayoutNode place_fields(const HostType &host, const Site &site, bool is_const) {
  std::vector<LayoutNode> children;
  std::vector<Field> fields;
  std::vector<Type> members;
  for (const HostField &field : host.fields) {
    Site at = site;
    at.offset += static_cast<std::int64_t>(field.offset);
    children.push_back(place(*field.type, at, is_const));
    fields.push_back({field.name, children.back().type});
    members.push_back(children.back().type);
  }
  LayoutNode node(host.kind == Kind::tuple ? Type::tuple(members)
                  : host.is_complex        ? Type::complex(members.front().scalar())
                                           : Type::record(std::move(fields), cpp_name(host)));
  node.children = std::move(children);
  return node;
}

LayoutNode place_option(const HostType &host, const Site &site, bool is_const) {
  LayoutNode node = place_fields(host, site, is_const);
  node.type = Type::option(node.payload().type);
  node.fixed_presence = !host.has_trivial_payload;
  node.engage = host.engage;
  if (node.engage)
    node.site = site;
  return node;
}

LayoutNode place_sequence(const HostType &host, const Site &site, bool is_const) {
  const auto item_bytes = static_cast<std::int64_t>(host.element->size);
  // As in C++, a const span does not make its items const.
  LayoutNode element = place(*host.element, {.stride = item_bytes}, is_const && host.owns_items);
  element.bits = host.bits;
  const int rank = static_cast<int>(host.extents.size());
  if (!host.strides.empty() && host.strides.size() != host.extents.size())
    fail(Fault::bad_layout, fmt::format("the container trait of {} gives {} and {}", cpp_name(host),
                                        counted(rank, "extent"), counted(host.strides.size(), "stride")));

  LayoutNode node(host.kind == Kind::list ? Type::list(element.type) : Type::nd_array(element.type, rank));
  node.children.push_back(std::move(element));
  node.site = site;
  node.element_bytes = item_bytes;
  node.pointer = word_at(host.data, site);
  node.owns_items = host.owns_items;
  node.resize = host.resize;
  for (const HostWord &extent : host.extents)
    node.extents.push_back(word_at(extent, site));
  for (const HostWord &stride : host.strides)
    node.strides.push_back(word_at(stride, site));
  if (host.extents.empty()) {
    node.form = Extents::end_pointer;
    node.end = *node.pointer;
    node.end.site.offset += sizeof(void *);
  }
  return node;
}

LayoutNode place(const HostType &host, Site site, bool is_const) {
  is_const |= host.is_const;
  if (host.kind == Kind::record || host.kind == Kind::tuple)
    return place_fields(host, site, is_const);
  if (host.kind == Kind::option)
    return place_option(host, site, is_const);
  if (host.kind == Kind::list || host.kind == Kind::nd_array)
    return place_sequence(host, site, is_const);
  if (host.kind == Kind::fixed_array) {
    LayoutNode element = place(*host.element, site, is_const);
    LayoutNode node(Type::fixed_array(element.type, host.length));
    node.element_bytes = static_cast<std::int64_t>(host.element->size);
    node.children.push_back(std::move(element));
    return node;
  }
  LayoutNode leaf(host.kind == Kind::scalar ? Type(host.scalar)
                                            : opaque_type(cpp_name(host), host.reason, host.object));
  leaf.site = site;
  leaf.read_only = is_const;
  return leaf;
}

} // namespace

const LayoutNode &layout_of(const HostType &type) { return intern(place(type, {}, false)); }

} // namespace ravel::detail
