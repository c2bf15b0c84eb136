#include "jit/executable.h"

#include "lib/data.h"

#include <llvm/ADT/SmallVector.h>

namespace ravel::jit {
namespace {

class HostProgram {
public:
  HostProgram(const Program &program, Words words, TaskRunner &runner)
      : program_(program), words_(words), runner_(runner) {}

  /// Stops early for a failure, or with `exit_` set for a break_ or continue_.
  void run(const std::vector<Step> &steps) {
    for (const Step &step : steps) {
      if (exit_ || runner_.has_failed())
        return;
      run(step);
    }
  }

  std::vector<std::int64_t> result;

private:
  void run(const Step &step) {
    llvm::SmallVector<std::int64_t, 64> values;
    values.resize_for_overwrite(step.values.steps().size());
    step.values.evaluate([&](const Slice::Step &leaf) { return value_of(leaf); }, values);
    const auto value = [&](int i) { return values[step.values.roots()[i]]; };
    if (runner_.has_failed())
      return;
    switch (step.kind) {
    case Step::Kind::serial: return runner_.run_serial(step.task);
    case Step::Kind::parallel: {
      const LoopShape &shape = program_.loops.at(program_.schedule.tasks[step.task].loop);
      const int last = static_cast<int>(step.op->value) - 1;
      for (int axis = 0; axis <= last; ++axis)
        if (value(axis) <= 0)
          return;
      std::int64_t units = divide_up(value(last), shape.width);
      for (int axis = 0; axis <= last; ++axis)
        units = checked_product(units, axis < last ? value(axis) : 1);
      words_[count_word] = units;
      for (int axis = 1; axis <= last; ++axis)
        runner_.note_extent(step.op->operands[axis], value(axis));
      if (step.op->role != Role::blocks)
        return runner_.run_parallel(step.task, shape, units);
      BlockSize threads{1, 1, 1};
      const int given = static_cast<int>(step.values.roots().size());
      for (int axis = 0; last + 1 + axis < given; ++axis)
        threads[axis] = value(given - 1 - axis);
      return runner_.run_grid(step.task, units, threads);
    }
    case Step::Kind::branch: return run(value(0) != 0 ? step.body : step.otherwise);
    case Step::Kind::count: {
      const int word = header_words + program_.schedule.host_indices.at(step.op->blocks[0].front());
      for (words_[word] = value(0); words_[word] < value(1) && run_iteration(step);)
        ++words_[word];
      return;
    }
    case Step::Kind::repeat:
      // A GPU's failure shows only when the frame is read, which a loop need not do.
      for (std::int64_t round = 1; run_iteration(step); ++round)
        if (program_.schedule.can_fail && round % 64 == 0)
          runner_.frame();
      return;
    case Step::Kind::exit: exit_ = {step.op->code, step.op->value}; return;
    case Step::Kind::result:
      for (const int root : step.values.roots())
        result.push_back(values[root]);
    }
  }

  /// Whether the loop goes on.
  bool run_iteration(const Step &loop) {
    if (is_interrupted(program_.options))
      throw interruption(program_.function.name);
    run(loop.body);
    if (!exit_)
      return !runner_.has_failed();
    if (exit_->loops_between-- > 0)
      return false;
    return std::exchange(exit_, std::nullopt)->code == Code::continue_;
  }

  std::int64_t value_of(const Slice::Step &leaf) {
    const Schedule &schedule = program_.schedule;
    if (leaf.op->code == Code::input)
      return words_[program_.first_input() + leaf.op->value];
    if (leaf.op->code == Code::index)
      return words_[header_words + schedule.host_indices.at(leaf.id)];
    return load_word(address_of(&runner_.frame()[schedule.frame_slots.at(leaf.id)]), leaf.op->type);
  }

  struct Exit {
    Code code;
    std::int64_t loops_between;
  };

  const Program &program_;
  Words words_;
  TaskRunner &runner_;
  std::optional<Exit> exit_;
};

} // namespace

std::vector<std::int64_t> run_schedule(const Program &program, Words words, TaskRunner &runner) {
  HostProgram host(program, words, runner);
  host.run(program.schedule.steps);
  return std::move(host.result);
}

} // namespace ravel::jit
