// Explicit grids. Between two barriers, threads either own their items of a shared array, or all read it, or all add
// to it.

#include "unittests/differential/generator/kernel_writer.h"

namespace ravel::differential {

using Use = Spot::Use;

struct KernelWriter::Grid {
  Spot tile;
  std::string own_item; ///< its subscript
  Total counts;
  bool is_in_loop = false;
};

std::string KernelWriter::warp_operation(Dice dice, Scope &scope) {
  const bool votes = dice.one_in(3);
  const std::string function = votes ? dice.word({"ballot", "vote_any", "vote_all"})
                                     : dice.word({"shuffle", "shuffle_up", "shuffle_down", "shuffle_xor"});
  const Scalar type = !votes ? random_scalar(dice) : function == "ballot" ? Scalar::u32 : Scalar::boolean;
  std::string operands = scalar(dice.branch(), scope, votes ? Scalar::boolean : type, 1);
  if (!votes)
    operands += ", " + (dice.one_in(2) ? dice.word({"1", "2", "5", "16", "31", "few"}) : index(dice.branch(), scope));
  const std::string name = new_name("v");
  scope.spots.push_back({name, type, name, Use::both, {}, true});
  return fmt::format("var {} = {}({})\n", name, function, operands);
}

std::string KernelWriter::phase(Dice dice, Scope &scope, const Grid &grid) {
  if (!dice.keeps())
    return {};
  Scope inner = scope;
  const int kind = dice.below(scope.depth > 1 ? 11 : 8);
  if (kind >= 8) {
    const std::string k = new_name("k");
    const std::string alike = dice.word({"few", "2", "3", "block_index % 3"});
    Grid nested = grid;
    nested.is_in_loop |= kind > 8;
    --inner.depth;
    inner.repeats *= 3;
    if (kind > 8)
      inner.indices.insert(inner.indices.begin(), k);
    const std::string body = phases(dice.branch(), inner, nested);
    if (kind == 10)
      return fmt::format("var {} = 0\n", k) + braced(fmt::format("while {} < {}", k, alike), k + " += 1\n" + body);
    return braced(kind == 8 ? fmt::format("if {} > block_index", alike) : fmt::format("for {} in 0..{}", k, alike),
                  body);
  }
  const auto more = [&] { return interface_.is_long || dice.one_in(2) ? block(dice.branch(), inner, 2) : ""; };
  switch (kind) {
  case 0: return warp_operation(dice.branch(), scope);
  case 1:
    if (grid.is_in_loop && dice.one_in(2))
      return fmt::format("if {} == block_index {{ {} }}\n", scope.indices.front(), dice.word({"break", "continue"}));
    return declare(dice.branch(), scope);
  case 2:
  case 3:
  case 4: {
    const Spot item{grid.tile.text + grid.own_item, grid.tile.type.element(), grid.tile.origin, Use::both};
    inner.spots.push_back(item);
    const std::string first = fmt::format("{} = {}\n", item.text, value(dice.branch(), inner, item.type, 1));
    return first + more() + "barrier()\n";
  }
  case 5: inner.totals.push_back(grid.counts); return contribute(dice.branch(), inner, grid.counts) + "barrier()\n";
  default: {
    const Spot counts{grid.counts.array, Type::list(Type::record({{grid.counts.name, grid.counts.type}})),
                      grid.counts.array};
    const Spot item = step_into(dice.branch(), inner, dice.one_in(4) ? counts : grid.tile);
    inner.spots.push_back(item);
    const std::optional<Spot> number = find(dice.branch(), {.spots = {item}, .indices = inner.indices}, Use::read,
                                            [](const Spot &spot) { return spot.type.kind() == Kind::scalar; });
    const std::string first = guarded(*number, store(dice.branch(), inner, number->text));
    return first + more() + "barrier()\n";
  }
  }
}

std::string KernelWriter::phases(Dice dice, Scope &scope, const Grid &grid) {
  const std::size_t outer = scope.spots.size();
  std::string text;
  for (int count = dice.between(2, grid.is_in_loop ? 2 : interface_.is_long ? 5 : 3); count > 0; --count)
    text += phase(dice.branch(), scope, grid);
  return text + use_variables(dice.branch(), scope, outer);
}

std::string KernelWriter::grid(Dice dice, const Scope &scope) {
  const bool is_flat = !dice.one_in(3);
  Spot array =
      is_flat ? Spot{"dst", interface_.target, "dst", Use::both} : Spot{"out", interface_.product, "out", Use::both};
  const std::vector<std::string> indices =
      is_flat ? std::vector<std::string>{"global_index"} : std::vector<std::string>{"global_index.y", "global_index"};
  Scope inner = scope.iteration(array.origin, 200);
  inner.can_continue = false;
  for (int axis = 0; axis < array.type.rank(); ++axis)
    array.guards.push_back(indices[axis] + " < " + array.extent(axis));
  const int width = is_flat ? dice.among({1, 5, 16, 32, 32, 33, 64, 70, 128}) : dice.among({3, 4, 8, 16, 32});
  const int height = is_flat ? 1 : dice.between(1, 4);
  const std::string extent = is_flat ? "grid over len(dst)" : "grid over (shape(out, 1), shape(out, 0))";
  const std::string threads = fmt::format(fmt::runtime(!is_flat         ? " threads ({}, {})"
                                                       : dice.one_in(5) ? " threads {} + few / 9"
                                                                        : " threads {}"),
                                          width, height);

  if (dice.one_in(4)) {
    const Spot outside = array;
    array.guards.clear();
    add_own_items(inner, array, indices);
    const std::string body = block(dice.branch(), inner, 4);
    return braced(extent + (is_flat && dice.one_in(2) ? "" : threads),
                  dice.one_in(2) ? guarded(outside, body)
                                 : fmt::format("if !({}) {{ return }}\n", outside.guard()) + body);
  }
  inner.indices.insert(inner.indices.end(), {"block_index", "lane_index"});
  add_own_items(inner, array, indices);
  inner.indices.emplace_back("thread_index");
  const Type item = random_type(dice.branch(), dice.below(2), true);
  Grid grid{{"tile", is_flat ? Type::list(item) : Type::nd_array(item, 2), "tile"},
            is_flat ? dice.word({"[thread_index]", "[block_size - 1 - thread_index]"})
                    : "[thread_index.y, thread_index]",
            random_total(dice.branch(), "p", false)};
  grid.counts.array = "counts";
  std::string body = phases(dice.branch(), inner, grid);
  if (mentions(body, "counts"))
    body = fmt::format("let counts = shared({{p: {}}}, 6)\n", grid.counts.type.text()) + body;
  if (mentions(body, "tile"))
    body =
        fmt::format("let tile = shared({}, {}{})\n", item.text(), is_flat ? "" : fmt::format("{}, ", height), width) +
        body;
  return braced(extent + threads, body);
}

} // namespace ravel::differential
