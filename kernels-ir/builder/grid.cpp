// Explicit grids, their shared arrays and barriers.

#include "kernels-ir/builder/grid.h"

#include "kernels-ir/builder/control.h"
#include "lib/allocation.h"
#include "lib/on_exit.h"

#include <ravel/grid.h>

#include <fmt/format.h>

namespace ravel {
namespace ir {
namespace {

constexpr std::int64_t most_shared_bytes = 48 << 10;
constexpr std::int64_t most_threads_along_z = 64;

std::vector<Id> extents_of(Trace &t, const Dim &dim) {
  if (dim.extents.empty() || dim.extents.size() > 3)
    t.fail(Fault::argument_count, fmt::format("a grid has one to three axes, not {}", dim.extents.size()));
  std::vector<Id> extents;
  extents.reserve(dim.extents.size());
  for (const Operand &extent : dim.extents)
    extents.push_back(as_index(t, t.term(extent.value), "an extent of a grid"));
  return extents;
}

Id product(Emitter &out, const std::vector<Id> &factors) {
  Id result = out.integer(1);
  for (const Id factor : factors)
    result = out.apply(Code::mul, {result, factor});
  return result;
}

/// The host launches before it hears of a failed check, so a size that fails one is replaced by 1.
std::vector<Id> checked_block_size(Trace &t, const Dim &threads) {
  Emitter &out = t.out;
  std::vector<Id> size = extents_of(t, threads);
  Id fits = out.apply(Code::le, {product(out, size), out.integer(most_threads_in_block)});
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    const Id most = out.integer(axis == 2 ? most_threads_along_z : most_threads_in_block);
    for (const Id holds : {out.apply(Code::lt, {out.integer(0), size[axis]}), out.apply(Code::le, {size[axis], most})})
      fits = out.apply(Code::bit_and, {fits, holds});
  }
  const std::string rule = "a block has from 1 to 1024 threads, and at most 64 along z";
  if (const std::optional<std::int64_t> known = out.function().constant(fits)) {
    if (*known == 0)
      t.fail(Fault::too_large, rule);
    return size;
  }
  assert_({t.value(scalar_term(t, fits)), out.where}, rule);
  for (Id &extent : size)
    extent = out.apply(Code::select, {fits, extent, out.integer(1)});
  return size;
}

std::vector<Id> blocks_over(Emitter &out, std::vector<Id> items, const std::vector<Id> &threads) {
  for (std::size_t axis = 0; axis < std::min(items.size(), threads.size()); ++axis) {
    const Id last = out.apply(Code::add, {items[axis], out.integer(-1)});
    const Id blocks = out.apply(Code::add, {out.apply(Code::div, {last, threads[axis]}), out.integer(1)});
    items[axis] = out.apply(Code::select, {out.apply(Code::lt, {out.integer(0), items[axis]}), blocks, out.integer(0)});
  }
  return items;
}

/// Each thread clears every `threads`-th word.
void clear_shared_memory(Trace &t, const Grid &grid) {
  Emitter &out = t.out;
  const Id words = out.integer(grid.shared_bytes / 8);
  count_loop(t, out.integer(0), blocks_over(out, {words}, {grid.threads}).front(), [&](Id round) {
    const Id word = out.apply(Code::add, {out.apply(Code::mul, {round, grid.threads}), grid.thread_number});
    const auto clear = [&] {
      const Id offset = out.apply(Code::mul, {word, out.integer(8)});
      t.emit({Code::write, Scalar::u64, {out.integer(0), offset, out.constant(Scalar::u64, 0)}, 0, grid.any_shared});
    };
    branch(t, out.apply(Code::lt, {word, words}), clear, [] {});
  });
  t.emit({Code::barrier});
}

/// Gives `fill` the indices, x first.
void loop_over(Trace &t, Role role, const std::vector<Id> &extents, FunctionRef<void(std::vector<Id>)> fill) {
  Block body = t.body_of({Code::parallel}, [&] {
                  std::vector<Id> indices(extents.size());
                  for (std::int64_t axis = 0; axis < std::ssize(extents); ++axis)
                    indices.rbegin()[axis] = t.emit({.code = Code::index, .value = axis});
                  fill(std::move(indices));
                }).ops;
  t.emit({.code = Code::parallel,
          .operands = {extents.rbegin(), extents.rend()},
          .value = std::ssize(extents),
          .blocks = {std::move(body)},
          .role = role});
}

void run_thread(Trace &t, Grid &grid, Statements body) {
  Emitter &out = t.out;
  grid.threads = product(out, grid.block_size);
  grid.thread_number = out.integer(0);
  for (std::size_t axis = grid.block_size.size(); axis-- > 0;)
    grid.thread_number = out.apply(
        Code::add, {out.apply(Code::mul, {grid.thread_number, grid.block_size[axis]}), grid.thread_index[axis]});
  find_warp(t, grid);
  // How much there is to clear is known only once the body has been traced.
  const Emitter::Draft rest = t.block(Code::scope, body);
  if (grid.shared_bytes > 0)
    clear_shared_memory(t, grid);
  out.splice(rest);
}

void emit_grid(Trace &t, std::vector<Id> blocks, std::vector<Id> threads, Statements body) {
  if (std::ranges::any_of(t.enclosing, [](const Enclosing &outer) {
        return outer.code == Code::parallel || outer.code == Code::reduction;
      }))
    t.fail(Fault::scope, "a grid cannot start inside another grid, a parallel loop or a combiner");
  Grid grid{std::move(blocks), std::move(threads)};
  t.grid = &grid;
  const OnExit leave([&] { t.grid = nullptr; });
  loop_over(t, Role::blocks, grid.grid_size, [&](std::vector<Id> block) {
    grid.block_index = std::move(block);
    loop_over(t, Role::threads, grid.block_size, [&](std::vector<Id> thread) {
      grid.thread_index = std::move(thread);
      run_thread(t, grid, body);
    });
  });
}

Value along(std::vector<Id> Grid::*values, std::int64_t otherwise, int axis, Location where) {
  Trace &t = Trace::at(where);
  const std::vector<Id> &known = current_grid(t).*values;
  if (axis < 0 || axis > 2)
    t.fail(Fault::type, fmt::format("a grid has no axis {}", axis), "the axes are 0 for x, 1 for y and 2 for z");
  return t.value(scalar_term(t, axis < std::ssize(known) ? known[axis] : t.out.integer(otherwise)));
}

} // namespace

Grid &current_grid(const Trace &t) {
  if (!t.grid)
    t.fail(Fault::scope, "this has a meaning only inside a grid",
           t.either("put it in the body of ravel::grid", "put it in the body of `grid blocks B threads T { ... }`"));
  return *t.grid;
}

} // namespace ir

using namespace ir;

void grid(const Dim &blocks, const Dim &threads, Statements body, Location where) {
  Trace &t = Trace::at(where);
  std::vector<Id> count = extents_of(t, blocks);
  emit_grid(t, std::move(count), checked_block_size(t, threads), body);
}

void grid_over(const Dim &items, const Dim &threads, Statements body, Location where) {
  Trace &t = Trace::at(where);
  const std::vector<Id> size = checked_block_size(t, threads);
  emit_grid(t, blocks_over(t.out, extents_of(t, items), size), size, body);
}

void grid_over(const Operand &items, Statements body) {
  Trace &t = Trace::at(items.where);
  const Id size =
      t.out.input({.source = Input::Source::block_size, .path{}, .value = std::ssize(t.out.function().inputs)});
  emit_grid(t, blocks_over(t.out, extents_of(t, {items}), {size}), {size}, body);
}

Value thread_index(int axis, Location where) { return along(&Grid::thread_index, 0, axis, where); }
Value block_index(int axis, Location where) { return along(&Grid::block_index, 0, axis, where); }
Value block_size(int axis, Location where) { return along(&Grid::block_size, 1, axis, where); }
Value grid_size(int axis, Location where) { return along(&Grid::grid_size, 1, axis, where); }

Value global_index(int axis, Location where) {
  Trace &t = Trace::at(where);
  const auto id = [&](Value (*which)(int, Location)) { return t.term(which(axis, where)).op; };
  const Id first = t.out.apply(Code::mul, {id(block_index), id(block_size)});
  return t.value(scalar_term(t, t.out.apply(Code::add, {first, id(thread_index)})));
}

Place shared(Type element, const std::vector<std::int64_t> &shape, Location where) {
  Trace &t = Trace::at(where);
  Grid &grid = current_grid(t);
  if (!element.is_plain())
    t.fail(Fault::type, fmt::format("{} cannot be in shared memory", element.text()),
           "it holds a list or an opaque leaf");
  if (shape.empty() || std::ranges::min(shape) < 0)
    t.fail(Fault::bad_layout, "a shared array needs one or more extents, none of them negative");
  // Columns, since neighbouring threads then reach different banks of a GPU and whole vectors of a CPU.
  const Plan plan = plan_layout(array_type(element, shape), Layout::soa());
  SharedArray array{"shared", std::vector<std::int64_t>(plan.slot_count)};
  std::int64_t items = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    array.slots[plan.layout->extents[axis].value] = shape[axis];
    items = checked_product(items, shape[axis]);
  }
  for (const BufferPlan &buffer : plan.buffers) {
    array.slots[buffer.slot] = grid.shared_bytes;
    grid.shared_bytes += round_up(checked_product(checked_product(items, buffer.per_item), buffer.block_bytes), 8);
    if (grid.shared_bytes > most_shared_bytes)
      t.fail(Fault::too_large, fmt::format("this grid needs more than {} bytes of shared memory", most_shared_bytes));
  }
  Function &f = t.out.function();
  f.shared_bytes = std::max(f.shared_bytes, grid.shared_bytes);
  grid.any_shared = f.add_shared(std::move(array), *plan.layout);
  const Id root = t.emit({.code = Code::argument, .path = grid.any_shared});
  return {t.handle({Term::Form::reference, plan.layout->type, root}), where};
}

void barrier(Location where) {
  Trace &t = Trace::at(where);
  current_grid(t);
  t.emit({Code::barrier});
}

} // namespace ravel
