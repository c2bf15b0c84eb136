#include "kernels-ir/analysis/schedule.h"

#include <algorithm>
#include <set>

namespace ravel::ir {
namespace {

class Scheduler {
public:
  Scheduler(const Function &f, Schedule &schedule)
      : f_(f), schedule_(schedule), positions_(f.ops.size()), at_host_level_(f.ops.size()) {
    int position = 0;
    f.walk([&](Id id, const Op &op) {
      positions_[id] = position++;
      schedule.can_fail |= op.can_fail();
    });
  }

  void run() {
    schedule_.steps = plan(f_.body, 0);
    for (Task &task : schedule_.tasks)
      if (task.kind == Task::Kind::serial)
        std::ranges::copy_if(task.ops, std::back_inserter(task.exports),
                             [&](Id id) { return schedule_.frame_slots.contains(id); });
  }

private:
  std::vector<Step> plan(const Block &block, int depth) {
    std::vector<Step> steps;
    Block serial;
    const auto flush = [&] {
      if (!serial.empty())
        steps.push_back({.kind = Step::Kind::serial,
                         .task = add_task({.kind = Task::Kind::serial, .ops = std::exchange(serial, {})})});
    };
    for (const Id id : block) {
      const Op &op = f_[id];
      at_host_level_[id] = true;
      if (op.code == Code::index) {
        schedule_.host_indices.emplace(id, depth++);
        schedule_.loop_depth = std::max(schedule_.loop_depth, depth);
      }
      if (op.nature() == Nature::pure || op.nature() == Nature::declaration || op.code == Code::index)
        continue;
      if (op.code == Code::parallel || op.code == Code::result || f_.contains(op, Code::parallel) || f_.exits(op)) {
        flush();
        steps.push_back(host_step(id, op, depth));
      } else {
        serial.push_back(id);
      }
    }
    flush();
    return steps;
  }

  Step host_step(Id id, const Op &op, int depth) {
    std::vector<Id> values = op.operands;
    if (op.code == Code::parallel)
      values.resize(op.value);
    if (op.role == Role::blocks)
      std::ranges::copy(f_.threads_of(op).extents(), std::back_inserter(values));
    Step step{.kind = Step::Kind::exit, .op = &op, .values = Slice(f_, std::move(values))};
    for (const Slice::Step &value : step.values.steps())
      if (value.op->nature() != Nature::pure)
        share(value.id);
    if (op.code == Code::parallel) {
      step.kind = Step::Kind::parallel;
      step.task = add_task({Task::Kind::parallel, id});
      if (!op.reductions().empty())
        add_task({Task::Kind::combine, id});
    } else if (op.code == Code::result) {
      step.kind = Step::Kind::result;
    } else if (!op.blocks.empty()) {
      step.kind = op.code == Code::if_    ? Step::Kind::branch
                  : op.code == Code::for_ ? Step::Kind::count
                                          : Step::Kind::repeat;
      step.body = plan(op.blocks[0], depth);
      if (op.code == Code::if_)
        step.otherwise = plan(op.blocks[1], depth);
    }
    return step;
  }

  void share(Id id) {
    if (f_[id].code != Code::index)
      schedule_.frame_slots.emplace(id, schedule_.frame_slots.size());
  }

  int add_task(Task task) {
    std::set<Id> has(task.ops.begin(), task.ops.end());
    std::set<Id> changed;
    std::vector<Id> wanted;
    const auto scan = [&](const Block &block) {
      f_.walk(block, [&](Id, const Op &op) {
        wanted.insert(wanted.end(), op.operands.begin(), op.operands.end());
        if (op.code == Code::set && at_host_level_[op.operands[0]])
          changed.insert(op.operands[0]);
      });
    };
    scan(task.kind == Task::Kind::parallel ? Block{task.loop} : task.ops);
    if (task.loop != no_op)
      for (const Id id : f_[task.loop].reductions()) {
        const Op &reduction = f_[id];
        scan(reduction.blocks[0]);
        wanted.insert(wanted.end(), reduction.identities().begin(), reduction.identities().end());
        if (task.kind == Task::Kind::combine)
          changed.insert(reduction.variables().begin(), reduction.variables().end());
      }
    wanted.insert(wanted.end(), changed.begin(), changed.end());

    while (!wanted.empty()) {
      const Id id = wanted.back();
      wanted.pop_back();
      if (!at_host_level_[id] || f_[id].code == Code::reduction || !has.insert(id).second)
        continue;
      if (f_[id].nature() == Nature::pure) {
        task.ops.push_back(id);
        wanted.insert(wanted.end(), f_[id].operands.begin(), f_[id].operands.end());
      } else {
        task.imports.push_back(id);
        share(id);
      }
    }
    std::ranges::sort(task.ops, {}, [&](Id id) { return positions_[id]; });
    task.exports.assign(changed.begin(), changed.end());
    schedule_.tasks.push_back(std::move(task));
    return static_cast<int>(schedule_.tasks.size()) - 1;
  }

  const Function &f_;
  Schedule &schedule_;
  std::vector<int> positions_;
  std::vector<bool> at_host_level_;
};

} // namespace

Schedule::Schedule(const Function &function) { Scheduler(function, *this).run(); }

int partial_size(const Function &function, const Op &loop) {
  int words = 0;
  for (const Id reduction : loop.reductions())
    words += 1 + static_cast<int>(function[reduction].value);
  return words;
}

} // namespace ravel::ir
