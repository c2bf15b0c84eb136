#include "lib/leaf_copy.h"

#include "lib/diagnostics.h"
#include "lib/presence.h"

#include <fmt/format.h>

namespace ravel::detail {
namespace {

using Pair = LeafCopy::Pair;

bool have_one_form(Type a, Type b) {
  if (is_sequence(a) || is_sequence(b))
    return is_sequence(a) && is_sequence(b) && a.rank() == b.rank();
  if (a.kind() != b.kind())
    return false;
  if (a.kind() == Kind::fixed_array)
    return a.length() == b.length();
  // Each shared library has its own functions for a standard type, but it is the same type in all of them.
  if (a.kind() == Kind::opaque)
    return a == b || (a.node().name == b.node().name && a.node().name.starts_with("std::string"));
  return a.kind() == Kind::scalar ? a == b : a.fields().size() == b.fields().size();
}

/// A null has no lists, so making it a value would change lengths.
bool keeps_presence(const LayoutNode &node) {
  return is_option(node.type) && (node.type.node().has_sequence || (node.fixed_presence && !node.engage));
}

Pair pair_up(const LayoutNode &from, const LayoutNode &to, FunctionRef<bool(const LayoutNode &)> wanted) {
  const auto refuse = [&](Fault fault, std::string reason) {
    throw Error(
        {.fault = fault, .reason = std::move(reason), .path = "to" + to.path, .other_path = "from" + from.path});
  };
  if (!have_one_form(from.type, to.type))
    refuse(Fault::type, fmt::format("is {}, but from{} is {}", to.type.text(), from.path, from.type.text()));
  if (to.type.kind() == Kind::opaque && !to.type.node().object.assign)
    refuse(Fault::unsupported, fmt::format("is {}, which cannot be copied", to.type.text()));
  Pair pair{.from = &from, .to = &to, .has_structure = is_sequence(to.type) || keeps_presence(to)};
  for (std::size_t i = 0; i < to.children.size(); ++i) {
    const int source = to.type.rank() > 0 ? 0 : from.type.find_field(to.type.fields()[i].name);
    if (source < 0)
      throw Error(unknown_field(from.type, to.type.fields()[i].name));
    const LayoutNode &child = to.children[i];
    if (child.absent || from.children[source].absent || (child.is_leaf() && !wanted(child)))
      continue;
    pair.children.push_back(pair_up(from.children[source], child, wanted));
    pair.has_structure |= pair.children.back().has_structure;
  }
  return pair;
}

class Copier {
public:
  Copier(const Data &from, const Data &to) : from_(from), to_(to) {}

  void copy(const Pair &pair, const Run &source, const Run &target) const {
    if (pair.to->is_leaf())
      return copy_leaf(*pair.from, *pair.to, source, target);
    if (pair.to->type.rank() > 0)
      return for_each_inner_run(pair, source, target,
                                [&](const Run &a, const Run &b) { copy(pair.children.front(), a, b); });
    if (guards_payload(pair.to->type) || pair.to->fixed_presence)
      return copy_options(pair, source, target);
    // In pieces, so that a struct is still in the cache when its next field is copied.
    constexpr std::int64_t piece = 512;
    for (std::int64_t first = 0; first < source.count; first += piece) {
      const std::int64_t count = std::min(piece, source.count - first);
      for (const Pair &field : pair.children)
        copy(field, {source[first], source.step, count}, {target[first], target.step, count});
    }
  }

  void match_lengths(const Pair &pair, const Run &source, const Run &target, bool resize) const {
    if (!pair.has_structure)
      return;
    if (is_option(pair.to->type))
      return match_options(pair, source, target, resize);
    if (is_sequence(pair.to->type))
      for (std::int64_t i = 0; i < source.count; ++i)
        match_row(pair, source[i], target[i], resize);
    if (pair.to->type.rank() == 0)
      for (const Pair &field : pair.children)
        match_lengths(field, source, target, resize);
    else if (!pair.children.empty() && pair.children.front().has_structure)
      for_each_inner_run(pair, source, target,
                         [&](const Run &a, const Run &b) { match_lengths(pair.children.front(), a, b, resize); });
  }

private:
  /// One at a time, so that the payload of a null is neither read nor written.
  void copy_options(const Pair &pair, const Run &source, const Run &target) const {
    for (std::int64_t i = 0; i < source.count; ++i) {
      const bool present = pair.from->presence().absent ? is_present(to_, *pair.to, target[i])
                                                        : is_present(from_, *pair.from, source[i]);
      for (const Pair &part : pair.children)
        if (part.to == &pair.to->presence())
          set_presence(to_, *pair.to, target[i], present);
        else if (present)
          copy(part, {source[i], 0, 1}, {target[i], 0, 1});
    }
  }

  void match_options(const Pair &pair, const Run &source, const Run &target, bool resize) const {
    for (std::int64_t i = 0; i < source.count; ++i) {
      const bool present = is_present(from_, *pair.from, source[i]);
      if (present != is_present(to_, *pair.to, target[i])) {
        // A payload with structure of its own has to exist before it can be compared.
        if (!resize || !pair.to->engage)
          throw Error({.fault = Fault::unequal_length,
                       .reason = fmt::format("is {} in row {}, but from{} is {}", present ? "null" : "not null",
                                             target[i].item, pair.from->path, present ? "not" : "null"),
                       .advice = "a copy cannot make this option null or not; Array::as makes a container that fits",
                       .path = "to" + pair.to->path,
                       .other_path = "from" + pair.from->path});
        set_presence(to_, *pair.to, target[i], present);
      }
      if (present)
        match_lengths(pair.children.back(), {source[i], 0, 1}, {target[i], 0, 1}, resize);
    }
  }

  void match_row(const Pair &pair, const HostCursor &source, const HostCursor &target, bool resize) const {
    for (int axis = 0; axis < pair.to->type.rank(); ++axis) {
      const std::int64_t wanted = from_.extent(*pair.from, source, axis);
      const std::int64_t found = to_.extent(*pair.to, target, axis);
      if (wanted == found)
        continue;
      if (!resize || !pair.to->resize)
        throw Error({.fault = Fault::unequal_length,
                     .reason = fmt::format("has {}{}, but from{} has {}", counted(found, "item"),
                                           pair.to->nested ? fmt::format(" in row {}", target.item) : "",
                                           pair.from->path, wanted),
                     .advice = "a copy changes items, never lengths; Array::as makes a container of the right size",
                     .path = "to" + pair.to->path,
                     .other_path = "from" + pair.from->path});
      pair.to->resize(pointer_at(to_.locate(pair.to->site, target)), wanted);
    }
  }

  template <class Visit>
  void for_each_inner_run(const Pair &pair, const Run &source, const Run &target, const Visit &visit) const {
    if (pair.children.empty())
      return;
    if (pair.to->type.kind() == Kind::fixed_array) {
      for (std::int64_t k = 0; k < pair.to->type.length(); ++k)
        visit(element_run(from_, *pair.from, source, k), element_run(to_, *pair.to, target, k));
      return;
    }
    for (std::int64_t i = 0; i < source.count; ++i)
      for (std::int64_t which = 0, runs = from_.run_count(*pair.from, source[i]); which < runs; ++which)
        visit(from_.run(*pair.from, source[i], which), to_.run(*pair.to, target[i], which));
  }

  /// Element `k` of each fixed array in a run.
  static Run element_run(const Data &data, const LayoutNode &array, const Run &arrays, std::int64_t k) {
    const HostCursor first = data.element(array, arrays[0], {&k, 1});
    return {first, data.element(array, arrays[1], {&k, 1}).item - first.item, arrays.count};
  }

  void copy_leaf(const LayoutNode &from, const LayoutNode &to, const Run &source, const Run &target) const {
    if (to.type.kind() == Kind::opaque) {
      for (std::int64_t i = 0; i < source.count; ++i)
        to.type.node().object.assign(pointer_at(to_.locate(to.site, target[i])),
                                     pointer_at(from_.locate(from.site, source[i])));
    } else if (from.bits || to.bits || from.site.block != 0 || to.site.block != 0) {
      for (std::int64_t i = 0; i < source.count; ++i)
        put(to, target[i], from_.scalar_at(from, source[i]));
    } else {
      copy_strided(from_.locate(from.site, source.first), source.step * from.site.stride,
                   to_.locate(to.site, target.first), target.step * to.site.stride, source.count,
                   size_of(to.type.scalar()));
    }
  }

  static void copy_strided(std::int64_t from, std::int64_t from_step, std::int64_t to, std::int64_t to_step,
                           std::int64_t count, int size) {
    if (from_step == size && to_step == size) {
      std::memcpy(pointer_at(to), pointer_at(from), count * size);
      return;
    }
    with_size(size, [&](auto bits) {
      for (std::int64_t i = 0; i < count; ++i)
        std::memcpy(pointer_at(to + i * to_step), pointer_at(from + i * from_step), sizeof bits);
    });
  }

  void put(const LayoutNode &leaf, const HostCursor &at, std::int64_t word) const {
    if (leaf.bits)
      leaf.bits->set(pointer_at(to_.address(leaf.site, at).base), at.item + leaf.site.skipped, word != 0);
    else
      store_word(to_.locate(leaf.site, at), leaf.type.scalar(), word);
  }

  const Data &from_;
  const Data &to_;
};

} // namespace

LeafCopy::LeafCopy(const LayoutNode &from, const LayoutNode &to, FunctionRef<bool(const LayoutNode &)> wanted)
    : root_(pair_up(from, to, wanted)) {}

void LeafCopy::match_lengths(const Data &from, const Data &to, bool resize) const {
  Copier(from, to).match_lengths(root_, {from.root(), 0, 1}, {to.root(), 0, 1}, resize);
}

void LeafCopy::run(const Data &from, const Data &to) const {
  Copier(from, to).copy(root_, {from.root(), 0, 1}, {to.root(), 0, 1});
}

} // namespace ravel::detail
