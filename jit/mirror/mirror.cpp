// What put and get move, and the one argument that kernels see.

#include "jit/mirror/parts.h"
#include "jit/transfer/copy.h"
#include "lib/allocation.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/write_marks.h"

#include <ravel/mirror.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace jit;

namespace {

/// The nodes under one, by their numbers.
struct Subtree {
  int first;
  int end;

  explicit Subtree(const LayoutNode &node) : first(node.number), end(first + node.type.node().nodes) {}

  bool has(int number) const { return first <= number && number < end; }
  bool meets(const Subtree &other) const { return first < other.end && other.first < end; }
};

std::string without_brackets(std::string_view path) {
  std::string plain(path);
  for (std::size_t at = plain.find("[]"); at != std::string::npos; at = plain.find("[]", at))
    plain.erase(at, 2);
  return mirror_path(plain);
}

const LayoutNode &node_at(const LayoutNode &root, std::string_view path) {
  const std::string plain = without_brackets(path);
  const LayoutNode *node = &root;
  for (std::size_t begin = 0, end = 0; begin < plain.size(); begin = end + 1) {
    end = std::min(plain.find('.', begin), plain.size());
    const std::string_view name = std::string_view(plain).substr(begin, end - begin);
    while (node->type.rank() > 0 || is_option(node->type))
      node = &node->children.back();
    const int position = node->type.find_field(name);
    if (position < 0)
      throw Error(unknown_field(node->type, name));
    node = &node->children[position];
  }
  return *node;
}

Argument mirrorable(const Argument &host) {
  if (host.array())
    fail(Fault::type, "a mirror is of a C++ object, not of an Array or another mirror",
         "ravel::to and ravel::copy move an Array");
  if (!host.type().node().has_sequence)
    fail(Fault::type, fmt::format("{} holds no container, so there is nothing to mirror", host.type().text()),
         "pass it to kernels by value");
  return host;
}

} // namespace

/// The whole mirror as one argument.
struct detail::MirrorFace {
  MirrorState *state;
  ArrayData data{};
};

class detail::MirrorState {
public:
  MirrorState(const Argument &host, const Device &device, const Layout &layout)
      : marks(host.type().node().nodes), host_(mirrorable(host)), device_(device), layout_(layout), parts_(host),
        copies_(parts_.size()) {
    put(Subtree(root()));
  }

  static Mirror create(const Argument &host, const Device &device, const Layout &layout) {
    const auto state = std::make_shared<MirrorState>(host, device, layout);
    return Mirror({state, &state->readable_});
  }

  const LayoutNode &root() const { return host_.layout_tree(); }

  void put(const Subtree &chosen) {
    // All that can be refused is refused, and all new memory is found, before anything changes.
    std::vector<Group> refreshed;
    std::vector<std::pair<int, Copy>> replaced;
    for (Group &group : parts_.groups()) {
      if (std::ranges::none_of(group, [&](int part) { return chosen.meets(nodes_of(part)); }))
        continue;
      if (still_fits(group))
        refreshed.push_back(std::move(group));
      else
        replace(group, chosen, replaced);
    }
    for (const Group &group : refreshed)
      refresh(group, chosen);
    for (auto &[part, copy] : replaced) {
      copies_[part] = std::move(copy);
      unmark(part, [](int) { return true; });
    }
    if (!replaced.empty())
      compose();
  }

  void get(const Subtree &chosen) {
    // What was written through one of several containers that share memory was written to all of them.
    const auto is_fetched = [&](int part, int number) {
      return marks.is_set(number) && std::ranges::any_of(copies_[part].group, [&](int other) {
               return have_one_item_type(part, other) ? chosen.has(counterpart(number, part, other))
                                                      : chosen.meets(nodes_of(other));
             });
    };
    std::vector<int> fetched;
    for (int part = 0; part < parts_.size(); ++part)
      if (first_marked(part, [&](int number) { return is_fetched(part, number); })) {
        expect_as_put(part);
        fetched.push_back(part);
      }
    for (const int part : fetched) {
      copy_leaves(argument_for(copies_[part].data), parts_[part].host,
                  [&](const LayoutNode &leaf) { return is_fetched(part, nodes_of(part).first + leaf.number); });
      unmark(part, [&](int number) { return is_fetched(part, number); });
    }
  }

  Array array(const LayoutNode &node) const {
    const std::vector<const LayoutNode *> route = route_to(find_node(*readable_.data.layout, node.number));
    const auto container = std::ranges::find_if(route, [](const LayoutNode *step) { return is_sequence(step->type); });
    if (container == route.end() || (*container)->nested)
      fail(Fault::type, fmt::format("'{}' is neither a container nor a field of one's items", mirror_path(node.path)));
    Composer composer;
    const Array items = composer.finish(composer.adopt(readable_.data, **container));
    return &node == &find_node(root(), (*container)->number)
               ? items
               : items.field(without_brackets(node.path.substr((*container)->path.size())));
  }

  WriteMarks marks;

private:
  /// A part on the device, and what the host's was like when it was made.
  struct Copy {
    ArrayData data{};
    Group group{};
    std::vector<std::int64_t> arrangement{};
    std::vector<std::int64_t> lengths{};
  };

  Subtree nodes_of(int part) const { return Subtree(*parts_[part].node); }

  bool have_one_item_type(int part, int other) const {
    return part == other || parts_[part].node->element().type == parts_[other].node->element().type;
  }

  /// The same node in the items of another part, which have the same type.
  int counterpart(int number, int part, int other) const {
    return number - nodes_of(part).first + nodes_of(other).first;
  }

  const LayoutNode *first_marked(int part, FunctionRef<bool(int)> counts) const {
    for (int number = nodes_of(part).first; number < nodes_of(part).end; ++number)
      if (marks.is_set(number) && counts(number))
        return &find_node(root(), number);
    return nullptr;
  }

  void unmark(int part, FunctionRef<bool(int)> has_moved) {
    for (int number = nodes_of(part).first; number < nodes_of(part).end; ++number)
      if (has_moved(number))
        marks.set(number, false);
  }

  bool still_fits(const Group &group) const {
    const std::vector<std::int64_t> arrangement = parts_.arrangement(group);
    return std::ranges::all_of(group, [&](int part) {
      const Copy &copy = copies_[part];
      return copy.data.layout && copy.arrangement == arrangement && copy.lengths == parts_[part].lengths();
    });
  }

  void replace(const Group &group, const Subtree &chosen, std::vector<std::pair<int, Copy>> &replaced) const {
    for (const int part : group)
      if (const LayoutNode *lost = first_marked(part, [&](int number) { return !chosen.has(number); }))
        throw Error({.fault = Fault::unequal_length,
                     .reason = "was written by a kernel and not fetched, and this put would overwrite it, because its "
                               "container has been resized or shares memory in a new way",
                     .advice = "call get before resizing, or put the whole container to discard what was written",
                     .path = mirror_path(lost->path)});
    std::vector<ArrayData> copies = parts_.duplicate(group, device_, layout_);
    for (std::size_t i = 0; i < group.size(); ++i)
      replaced.emplace_back(group[i],
                            Copy{std::move(copies[i]), group, parts_.arrangement(group), parts_[group[i]].lengths()});
  }

  void refresh(const Group &group, const Subtree &chosen) {
    for (const int part : group) {
      // A leaf that goes up with a container around this one, or with an equal one before it, need not go again.
      const auto goes_with_another = [&](int number) {
        return std::ranges::any_of(group, [&](int other) {
          return other != part && parts_[other].contains(parts_[part]) &&
                 chosen.has(counterpart(number, part, other)) &&
                 (other < part || !chosen.has(number) || !parts_[part].contains(parts_[other]));
        });
      };
      copy_leaves(parts_[part].host, argument_for(copies_[part].data), [&](const LayoutNode &leaf) {
        const int number = nodes_of(part).first + leaf.number;
        return chosen.has(number) && !goes_with_another(number);
      });
      unmark(part, [&](int number) { return chosen.has(number) || goes_with_another(number); });
    }
  }

  void expect_as_put(int part) const {
    const std::string path = mirror_path(parts_[part].node->path);
    throw_all(check_structure(Data(parts_[part].host), path));
    const Copy &copy = copies_[part];
    if (parts_[part].lengths() != copy.lengths)
      throw Error(
          {.fault = Fault::unequal_length,
           .reason = "has been resized on the host since it was put, so what kernels wrote does not fit it",
           .advice = "call get before resizing; now either restore the lengths, or put it and lose those writes",
           .path = path.empty() ? "the container" : path});
    if (parts_.arrangement(copy.group) != copy.arrangement)
      throw Error(
          {.fault = Fault::overlap,
           .reason = "no longer shares memory as it did when it was put, so what kernels wrote would miss the others",
           .advice = "call get before moving a view; now either move it back, or put it and lose those writes",
           .path = path});
  }

  /// The structs of the host with each part replaced by its copy. Their opaque fields stay the host's own.
  LayoutNode compose(const LayoutNode &node, Composer &composer, int &next_part) const {
    if (next_part < parts_.size() && parts_[next_part].node == &node) {
      const Copy &copy = copies_[next_part++];
      LayoutNode adopted = composer.adopt(copy.data, *copy.data.layout);
      // Launches look for overlaps only where items may be shared.
      adopted.owns_items &= copy.group.size() == 1;
      return adopted;
    }
    LayoutNode result(node.type);
    if (node.is_leaf())
      result.site = {.slot = static_cast<int>(composer.add(address_of(host_.object()) + node.site.offset).value)};
    for (const LayoutNode &field : node.children)
      result.children.push_back(compose(field, composer, next_part));
    return result;
  }

  void compose() {
    Composer composer;
    int next_part = 0;
    LayoutNode tree = compose(root(), composer, next_part);
    int number = 0;
    for_each_node(tree, [&](LayoutNode &node) {
      const bool is_const = find_node(root(), number++).read_only;
      node.read_only = node.is_leaf() && (is_const || host_.is_read_only());
    });
    writable_.data = readable_.data = composer.finish(tree).data();
    for_each_node(tree, [](LayoutNode &node) { node.read_only = node.is_leaf(); });
    readable_.data.layout = &intern(std::move(tree));
    marks.writable = Argument(Mirror({std::shared_ptr<void>(), &writable_}));
  }

  const Argument host_;
  const Device device_;
  const Layout layout_;
  const Parts parts_;
  std::vector<Copy> copies_;
  MirrorFace readable_{this};
  MirrorFace writable_{this};
};

Mirror::Mirror(const Argument &host, const Device &device, const Layout &layout)
    : Mirror(MirrorState::create(host, device, layout)) {}

void Mirror::put(std::string_view path) { face_->state->put(Subtree(node_at(face_->state->root(), path))); }
void Mirror::get(std::string_view path) { face_->state->get(Subtree(node_at(face_->state->root(), path))); }
Array Mirror::array(std::string_view path) const { return face_->state->array(node_at(face_->state->root(), path)); }

std::vector<std::string> Mirror::written() const {
  std::vector<std::string> paths;
  for_each_node(face_->state->root(), [&](const LayoutNode &node) {
    if (write_marks().is_set(node.number))
      paths.push_back(mirror_path(node.path));
  });
  return paths;
}

const ArrayData &Mirror::data() const { return face_->data; }
const LayoutNode &Mirror::layout_tree() const { return *face_->data.layout; }
WriteMarks &Mirror::write_marks() const { return face_->state->marks; }

} // namespace ravel
