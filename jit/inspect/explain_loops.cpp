// Puts into words what the lowering's analyses say about each loop, access and check.

#include "jit/inspect/explanation.h"
#include "jit/lower/access_groups.h"
#include "jit/lower/gpu_limits.h"
#include "jit/lower/wide_plan.h"
#include "lib/diagnostics.h"

#include <fmt/ranges.h>

#include <set>

namespace ravel::jit {
namespace {

/// A GPU fetches memory in pieces of this size.
constexpr std::int64_t sector_bytes = 32;

constexpr const char *layout_advice = "a soa or aosoa layout puts the values of neighbouring iterations side by side";
constexpr const char *index_advice =
    "index it by the parallel loop's last index, sort the indices, or make the loop along a row the parallel one";
constexpr const char *atomic_advice = "use a reduction, or mark the update unique if no two iterations meet";

class LoopExplainer {
public:
  LoopExplainer(const Program &program, Slowdowns &slowdowns)
      : program_(program), f_(program.function), is_gpu_(program.target.is_gpu()), slowdowns_(slowdowns) {}

  /// What surrounds a block.
  struct Context {
    int depth = 0;                   ///< of loops
    const LoopShape *loop = nullptr; ///< the innermost parallel one
    const Lanes *lanes = nullptr;    ///< of a vector or a warp
  };

  void visit(const Block &block, const Context &context) {
    const AccessGroups groups(f_, block, is_gpu_ ? nullptr : context.lanes);
    for (const Id id : block) {
      const Op &op = f_[id];
      if (op.code == Code::parallel)
        visit_parallel(id, op, context);
      else if (op.repeats())
        visit_serial(op, context);
      else if (op.can_fail())
        note_check(op, context);
      else if (op.is_access())
        tables.accesses.add_once({line_of(op), verb(op), subject(op), manner(op, groups.group_of(id), context)});
      else
        for (const Block &inner : op.blocks)
          visit(inner, context);
    }
  }

  LoopTables tables;

private:
  static const char *verb(const Op &op) {
    return op.code == Code::write ? "write" : op.code == Code::atomic ? "update" : "read";
  }

  std::string subject(const Op &op) const { return op.path.node ? f_.text_of(op.path) : "the bounds of a list"; }

  void add_loop(const Op &op, const Context &context, const char *keyword, const std::string &how) {
    tables.loops.add_once({line_of(op), std::string(2 * context.depth, ' ') + keyword, how});
  }

  void slow(const Op &op, const std::string &finding, const char *advice) {
    slowdowns_.add(line_of(op) + ": " + finding, advice);
  }

  void visit_parallel(Id id, const Op &op, const Context &context) {
    const LoopShape &shape = program_.loops.at(id);
    if (op.role == Role::blocks) {
      add_loop(op, context, "grid", "on GPU blocks");
      return visit(op.blocks[0], {context.depth + 1, &shape});
    }
    std::string how = is_gpu_ ? "on GPU threads" : (context.loop ? "" : "on threads, ") + vector_use(op, shape);
    if (is_gpu_ && context.loop && op.role == Role::plain)
      how = fmt::format("by its thread up to {} items, by {} lanes up to {}, and else by one or more warps",
                        longest_row_of_thread, lanes_in_group, longest_row_of_group);
    if (!op.reductions().empty())
      how += fmt::format("; {}{}", counted(op.reductions().size(), "reduction"), shape.ordered ? ", in order" : "");
    if (shape.ordered)
      slow(op, "a reduction keeps its operands in order", "declare the combiner commutative if it is");
    add_loop(op, context, "parallel", how);
    std::optional<Lanes> lanes;
    if (is_gpu_ ? !f_.contains(op, Code::parallel) : shape.width > 1)
      lanes.emplace(f_, op, is_gpu_ ? warp_size : shape.width);
    visit(op.blocks[0], {context.depth + 1, &shape, lanes ? &*lanes : nullptr});
  }

  std::string vector_use(const Op &loop, const LoopShape &shape) {
    if (f_.contains(loop, Code::parallel))
      return "scalar, since the lanes go to the parallel loop inside it";
    if (program_.options.vectorize == Vectorize::never) {
      slow(loop, "the loop is not vectorized", "leave the option vectorize at automatic");
      return "scalar, since the option vectorize is never";
    }
    std::set<std::string> kinds;
    for (const Id obstacle : shape.obstacles)
      kinds.insert(note_obstacle(f_[obstacle], shape.width > 1));
    if (shape.width > 1)
      return fmt::format("{} lanes", shape.width);
    return kinds.empty() ? "scalar, since vectors would be no faster"
                         : fmt::format("scalar, since vectors would be slower with {}", fmt::join(kinds, " and "));
  }

  /// Gives its kind. In a loop that has vectors all the same, loops and accesses are noted where they are visited.
  const char *note_obstacle(const Op &op, bool has_vectors) {
    if (op.code == Code::div || op.code == Code::rem) {
      slow(op, "integers are divided one at a time", "divide floats, or shift by a power of two");
      return "integer division";
    }
    if (op.code == Code::atomic)
      return "atomic updates";
    if (op.repeats()) {
      if (!has_vectors)
        note_divergence(op);
      return "loops of uneven length";
    }
    if (!has_vectors)
      note_scattered(op);
    return op.code == Code::write ? "scatters" : "gathers";
  }

  void note_divergence(const Op &loop) {
    slow(loop, "neighbouring iterations run this loop a different number of times",
         "put items that need a like number of steps next to each other");
  }

  void note_scattered(const Op &op) {
    if (op.path.node)
      slow(op, fmt::format("neighbouring iterations {} {} at unrelated addresses", verb(op), subject(op)),
           index_advice);
  }

  void visit_serial(const Op &op, const Context &context) {
    const char *how = "serial";
    if (context.lanes && context.lanes->diverges(op)) {
      how = is_gpu_ ? "serial in each thread; a warp waits for its slowest"
                    : "serial in each lane; all wait for the slowest";
      note_divergence(op);
    } else if (context.lanes || (is_gpu_ && context.loop)) {
      how = is_gpu_ ? "serial in each thread" : "serial, with all lanes in step";
    } else if (!context.loop && f_.contains(op, Code::parallel)) {
      how = "run by the host, around the parallel loops inside it";
    } else if (!context.loop) {
      how = "serial and scalar, on one thread";
      slow(op, "the loop runs on one thread, without vectors", "make it a parallel loop if its order does not matter");
    }
    add_loop(op, context, op.code == Code::for_ ? "for" : "while", how);
    visit(op.blocks[0], {context.depth + 1, context.loop, context.lanes});
  }

  std::string manner(const Op &op, const std::vector<Id> *group, const Context &context) {
    if (is_gpu_ && f_.is_shared(op.path))
      return op.code == Code::atomic ? "atomic, in shared memory" : "in shared memory";
    if (op.code == Code::atomic) {
      slow(op, subject(op) + " is updated atomically", atomic_advice);
      return context.lanes && !is_gpu_ ? "atomic, a lane at a time" : "atomic";
    }
    if (!context.lanes)
      return "scalar";
    const AccessForm form = form_of(op, context.lanes);
    if (form == AccessForm::uniform)
      return "uniform";
    if (is_gpu_)
      return manner_in_warp(op, context);
    if (form == AccessForm::contiguous)
      return "contiguous";
    if (is_read_of_bits(f_, op, *context.lanes))
      return "contiguous bits";
    const bool writes = op.code == Code::write;
    const bool is_wide = group && WidePlan(f_, *group, *context.lanes, register_bytes(program_.target)).is_worthwhile();
    if (!group || is_indexed_read(op, *context.lanes)) {
      note_scattered(op);
      return is_wide ? "a load for each lane, with permutes" : writes ? "scatter" : "gather";
    }
    const std::string spacing = spacing_of(op, *context.lanes);
    const char *how = is_wide  ? (writes ? "wide store with permutes" : "wide load with permutes")
                      : writes ? "scatter"
                               : "gather";
    slow(op, fmt::format("{}, {}, needs a {}", subject(op), spacing, how), layout_advice);
    return fmt::format("{}, {}", how, spacing);
  }

  static std::string spacing_of(const Op &op, const Lanes &lanes) {
    const std::vector<std::int64_t> &offsets = lanes.offsets(op.operands[1]);
    const std::int64_t step = offsets[1] - offsets[0];
    const auto jump =
        std::ranges::adjacent_find(offsets, [&](std::int64_t a, std::int64_t b) { return b - a != step; });
    return jump == offsets.end() ? fmt::format("{} bytes apart", step)
                                 : fmt::format("in blocks of {}", jump - offsets.begin() + 1);
  }

  std::string manner_in_warp(const Op &op, const Context &context) {
    const Lanes &lanes = *context.lanes;
    if (!lanes.is_uniform(op.operands[0]) || lanes.spread(op.operands[1]) == Spread::varying) {
      note_scattered(op);
      return "scattered";
    }
    if (lanes.is_uniform(op.operands[1]))
      return "uniform";
    if (context.loop->ordered)
      return "strided, since each thread takes a run of the ordered reduction";
    const std::vector<std::int64_t> &offsets = lanes.offsets(op.operands[1]);
    const std::int64_t lowest = std::ranges::min(offsets);
    std::set<std::int64_t> sectors;
    for (const std::int64_t offset : offsets)
      sectors.insert((offset - lowest) / sector_bytes);
    const std::int64_t fewest = warp_size * size_of(op.type) / sector_bytes;
    if (std::ssize(sectors) <= fewest)
      return "coalesced";
    slow(op, fmt::format("a warp fetches {} sectors of {} where {} would do", sectors.size(), subject(op), fewest),
         layout_advice);
    return "strided, " + spacing_of(op, lanes);
  }

  void note_check(const Op &op, const Context &context) {
    const std::string what = op.code == Code::check_index     ? "an index into " + subject(op)
                             : op.code == Code::check_length  ? "the length of " + subject(op)
                             : op.code == Code::check_divisor ? "a divisor"
                             : op.code == Code::check_fit
                                 ? "that a number fits in " + std::string(name_of(static_cast<Scalar>(op.value)))
                                 : "an assertion";
    tables.checks.add_once({line_of(op), what, context.depth > 0 ? "in each iteration" : "once"});
    if (op.code == Code::check_index && context.depth > 0)
      slow(op, what + " is checked in each iteration",
           "an index that comes from loop indices and arguments alone is checked once, at the launch");
  }

  const Program &program_;
  const Function &f_;
  bool is_gpu_;
  Slowdowns &slowdowns_;
};

} // namespace

LoopTables explain_loops(const Program &program, Slowdowns &slowdowns) {
  LoopExplainer explainer(program, slowdowns);
  explainer.visit(program.function.body, {});
  return std::move(explainer.tables);
}

} // namespace ravel::jit
