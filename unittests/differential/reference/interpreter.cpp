#include "unittests/differential/reference/interpreter.h"

#include <algorithm>
#include <map>

namespace ravel::differential {
namespace {

using namespace ir;

/// For a grid that leaves the size to the target. A correct kernel does not depend on it.
constexpr Bits chosen_block_size = 32;

struct Slot {
  Bits bits = 0;
  Datum *place = nullptr;
  bool is_valid = true; ///< false if it depends on a failed check
};

struct Thread {
  /// Checks between two effects have no order, so a thread that is `failing` tries the rest of them.
  enum class State : std::uint8_t { running, failing, failed, breaking, continuing };

  std::vector<Slot> slots;
  State state = State::running;
  std::int64_t loops_to_leave = 0;
  std::int64_t number = 0; ///< in its block

  Bits operator[](Id id) const { return slots[id].bits; }
  std::int64_t integer(Id id) const { return static_cast<std::int64_t>(slots[id].bits); }
};

using State = Thread::State;

/// Threads that run in step, so that a barrier has nothing to do. Outside a grid there is only one.
using Team = std::span<Thread *const>;

std::int64_t count_iterations(const Op &loop, const Thread &thread) {
  std::int64_t count = 1;
  for (const Id extent : loop.extents())
    count *= std::max<std::int64_t>(thread.integer(extent), 0);
  return count;
}

void set_indices(const Op &loop, Thread &thread, std::int64_t iteration) {
  for (std::int64_t axis = loop.value; axis-- > 0;) {
    thread.slots[loop.blocks[0][axis]].bits = iteration % thread.integer(loop.operands[axis]);
    iteration /= thread.integer(loop.operands[axis]);
  }
}

/// At the end of a loop's body: whether the thread goes round again.
bool stays_in_loop(Thread &thread) {
  if (thread.state == State::running || thread.state == State::failed || thread.loops_to_leave-- > 0)
    return thread.state == State::running;
  return std::exchange(thread.state, State::running) == State::continuing;
}

class Interpreter {
public:
  Interpreter(const Function &function, const std::vector<Datum *> &arguments) : f_(function), arguments_(arguments) {}

  Outcome run() {
    Thread thread{std::vector<Slot>(f_.ops.size())};
    run_alone(f_.body, thread);
    return std::move(outcome_);
  }

private:
  void run_alone(const Block &block, Thread &thread) { run(block, std::array{&thread}); }

  void run(const Block &block, Team team) {
    for (const Id id : block) {
      const Op &op = f_[id];
      if (op.nature() == Nature::effect || op.nature() == Nature::exit)
        stop_failing(team);
      if (op.code == Code::if_)
        branch(op, team);
      else if (op.is_loop() && op.code != Code::parallel)
        repeat(op, team);
      else
        for (Thread *thread : team)
          if (thread->state <= State::failing)
            thread->slots[id] = step(id, op, *thread, team);
    }
    stop_failing(team);
  }

  static void stop_failing(Team team) {
    for (Thread *thread : team)
      if (thread->state == State::failing)
        thread->state = State::failed;
  }

  void branch(const Op &op, Team team) {
    std::array<std::vector<Thread *>, 2> sides;
    for (Thread *thread : team)
      if (thread->state == State::running)
        sides[(*thread)[op.operands[0]] != 0 ? 0 : 1].push_back(thread);
    for (const int side : {0, 1})
      if (!sides[side].empty())
        run(op.blocks[side], sides[side]);
  }

  void repeat(const Op &loop, Team team) {
    std::vector<Thread *> inside(team.begin(), team.end());
    std::erase_if(inside, [](Thread *thread) { return thread->state != State::running; });
    for (std::int64_t round = 0; !inside.empty(); ++round) {
      if (loop.code == Code::for_)
        std::erase_if(inside, [&](Thread *thread) {
          thread->slots[loop.blocks[0][0]].bits = thread->integer(loop.operands[0]) + round;
          return thread->integer(loop.blocks[0][0]) >= thread->integer(loop.operands[1]);
        });
      run(loop.blocks[0], inside);
      std::erase_if(inside, [](Thread *thread) { return !stays_in_loop(*thread); });
    }
  }

  /// Any iteration may come first, so all of them run even after one has failed.
  void parallel(const Op &loop, Thread &thread) {
    bool has_failed = false;
    for (std::int64_t iteration = 0; iteration < count_iterations(loop, thread); ++iteration) {
      set_indices(loop, thread, iteration);
      run_alone(loop.blocks[0], thread);
      has_failed |= std::exchange(thread.state, State::running) == State::failed;
    }
    thread.state = has_failed ? State::failed : State::running;
  }

  void block_of_threads(const Op &loop, Thread &parent) {
    shared_.clear();
    std::vector<Thread> threads(count_iterations(loop, parent), parent);
    std::vector<Thread *> team;
    for (Thread &thread : threads) {
      thread.number = std::ssize(team);
      set_indices(loop, thread, thread.number);
      team.push_back(&thread);
    }
    run(loop.blocks[0], team);
    if (std::ranges::count(threads, State::failed, &Thread::state) > 0) {
      parent.state = State::failed;
      outcome_.failed_in_grid = true;
    }
  }

  Datum *argument(const Path &path) {
    if (!f_.is_shared(path))
      return arguments_[path.argument];
    if (!shared_.contains(path.argument)) {
      std::vector<std::int64_t> shape;
      shape.reserve(path.node->extents.size());
      for (const Word &extent : path.node->extents)
        shape.push_back(f_.shared_array(path).slots[extent.value]);
      shared_[path.argument] = zero_datum(path.node->type, shape);
    }
    return &shared_[path.argument];
  }

  static Datum *element(const Op &op, const Thread &thread) {
    Datum &array = *thread.slots[op.operands[0]].place;
    Bits position = 0;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
      position = position * array.shape[axis] + thread[op.operands[1 + axis]];
    return &array.parts.at(position);
  }

  static Bits update(const Op &op, Datum &place, Bits x, Bits y) {
    place.was_stored = true;
    switch (op.code == Code::store ? Code::set : op.combine) {
    case Code::set: return std::exchange(place.bits, x);
    case Code::select: return std::exchange(place.bits, place.bits == x ? y : place.bits);
    case Code::fma:
      return std::exchange(place.bits, compute(Code::fma, op.type, op.type, std::array{x, y, place.bits}));
    default: return std::exchange(place.bits, compute(op.combine, op.type, op.type, std::array{place.bits, x}));
    }
  }

  void contribute(const Op &op, Thread &thread) {
    const Op &reduction = f_[op.operands[0]];
    const Block &combiner = reduction.blocks[0];
    const std::span<const Id> variables = reduction.variables();
    for (const Id id : combiner)
      if (const std::size_t at = f_[id].value; f_[id].code == Code::operand)
        thread.slots[id].bits = thread[at < variables.size() ? variables[at] : op.operands[1 + at - variables.size()]];
    run_alone(combiner, thread);
    for (std::size_t i = 0; i < variables.size(); ++i)
      thread.slots[variables[i]].bits = thread[f_[combiner.back()].operands[i]];
  }

  static Bits among_warp(const Op &op, const Thread &thread, Team team) {
    Bits result = 0;
    for (const Thread *other : team) {
      const Bits lane = other->number % warp_size;
      if (other->number / warp_size == thread.number / warp_size &&
          (op.code == Code::ballot || lane == thread[op.operands[1]]))
        result |= (*other)[op.operands[0]] << (op.code == Code::ballot ? lane : 0);
    }
    return result;
  }

  Slot step(Id id, const Op &op, Thread &thread, Team team) {
    if (thread.state == State::failing &&
        std::ranges::any_of(op.operands, [&](Id x) { return !thread.slots[x].is_valid; }))
      return {.is_valid = false};
    std::array<Bits, 3> x{};
    for (std::size_t i = 0; i < std::min(x.size(), op.operands.size()); ++i)
      x[i] = thread[op.operands[i]];
    const auto place = [&]() -> Datum & { return *thread.slots[op.operands[0]].place; };
    const auto check = [&](bool holds, Fault fault) {
      if (!holds) {
        outcome_.failures.emplace(fault, op.where.line);
        thread.state = State::failing;
      }
      return Slot{x[0], nullptr, holds};
    };
    switch (op.code) {
    case Code::constant: return {static_cast<Bits>(op.value)};
    case Code::input: return {chosen_block_size};
    case Code::index:
    case Code::operand: return thread.slots[id];
    case Code::argument: return {0, argument(op.path)};
    case Code::field: return {0, &place().parts[op.path.node - op.path.node->parent->children.data()]};
    case Code::element: return {0, element(op, thread)};
    case Code::extent: return {static_cast<Bits>(place().shape[op.value])};
    case Code::load: return {place().bits};
    case Code::store:
    case Code::update: return {update(op, place(), x[1], x[2])};
    case Code::get: return {x[0]};
    case Code::set: return thread.slots[op.operands[0]] = {x[1]};
    case Code::check_index: return check(x[0] < x[1], Fault::out_of_range);
    case Code::check_divisor: return check(x[0] != 0, Fault::division_by_zero);
    case Code::check_length: return check(x[0] == x[1], Fault::unequal_length);
    case Code::assertion: return check(x[0] != 0, Fault::assertion);
    case Code::check_fit: {
      const auto type = static_cast<Scalar>(op.value);
      return check(number_of(f_[op.operands[0]].type, x[0]) == number_of(type, wrapped(type, x[0])), Fault::type);
    }
    case Code::shuffle:
    case Code::ballot: return {among_warp(op, thread, team)};
    case Code::parallel: op.role == Role::threads ? block_of_threads(op, thread) : parallel(op, thread); return {};
    case Code::contribute: contribute(op, thread); return {};
    case Code::break_:
    case Code::continue_:
      thread.state = op.code == Code::break_ ? State::breaking : State::continuing;
      thread.loops_to_leave = op.value;
      return {};
    case Code::result:
      for (const Id leaf : op.operands)
        outcome_.result.push_back(thread[leaf]);
      return {};
    case Code::write: // only ever clears shared memory, which starts as zeros here
    case Code::variable:
    case Code::barrier:
    case Code::reduction:
    case Code::yield: return {};
    default: return {compute(op.code, op.type, f_[op.operands.back()].type, std::span(x).first(op.operands.size()))};
    }
  }

  const Function &f_;
  const std::vector<Datum *> &arguments_;
  std::map<int, Datum> shared_; ///< of the current block, by argument
  Outcome outcome_;
};

} // namespace

Outcome interpret(const Function &function, const std::vector<Datum *> &arguments) {
  return Interpreter(function, arguments).run();
}

} // namespace ravel::differential
