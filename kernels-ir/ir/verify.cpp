#include "kernels-ir/ir/ir.h"

#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::ir {
namespace {

class Verifier {
public:
  Verifier(const Function &function, std::string_view after)
      : f_(function), after_(after), visible_(function.ops.size()) {}

  void block(const Block &ops, const Op *owner) {
    for (const Id id : ops) {
      if (id >= f_.ops.size())
        fail(Fault::internal, fmt::format("after {}, a block holds an operation that does not exist", after_));
      const Op &op = f_[id];
      expect(op, !visible_[id], "stands twice");
      if (op.nature() == Nature::parameter) {
        expect(op, owner != nullptr, "is outside any loop or combiner");
        expect(op, op.value >= 0 && op.value < parameter_count(*owner, op.code), "is not a parameter of its block");
      }
      check_form(op, owner);
      check_types(op);
      if (op.is_loop())
        loops_.push_back(&op);
      for (const Block &inner : op.blocks)
        block(inner, &op);
      if (op.is_loop())
        loops_.pop_back();
      visible_[id] = true;
    }
    for (const Id id : ops)
      visible_[id] = false;
  }

private:
  static std::int64_t parameter_count(const Op &owner, Code parameter) {
    if (parameter == Code::operand)
      return owner.code == Code::reduction ? 2 * owner.value : 0;
    return owner.code == Code::parallel ? owner.value : owner.code == Code::for_ ? 1 : 0;
  }

  static bool has_right_operand_count(const Op &op, const Op *owner) {
    const std::int64_t count = std::ssize(op.operands);
    switch (op.code) {
    case Code::elementary: return count == 1 || count == 2;
    case Code::element: return count >= 2;
    case Code::update: return count == (op.combine == Code::fma || op.combine == Code::select ? 3 : 2);
    case Code::atomic: return count == (op.combine == Code::select ? 4 : 3);
    case Code::parallel: return op.value > 0 && count >= op.value;
    case Code::reduction: return count == op.value || count == 2 * op.value;
    case Code::contribute: return count >= 1;
    case Code::yield: return owner && owner->code == Code::reduction && count == owner->value;
    default: return info(op.code).operands < 0 || count == info(op.code).operands;
    }
  }

  void check_form(const Op &op, const Op *owner) const {
    const OpInfo &form = info(op.code);
    expect(op, has_right_operand_count(op, owner), "has the wrong number of operands");
    expect(op, form.blocks == std::ssize(op.blocks), "has the wrong number of blocks");
    expect(op, std::ranges::all_of(op.operands, [&](Id id) { return id < visible_.size() && visible_[id]; }),
           "uses a value that is not in scope");
    if (op.nature() == Nature::exit) {
      expect(op, op.value < std::ssize(loops_), "has no loop");
      const auto left = std::span(loops_).last(op.value + (op.code == Code::break_ ? 1 : 0));
      expect(op, std::ranges::none_of(left, [](const Op *loop) { return loop->code == Code::parallel; }),
             "leaves a parallel loop");
    }
    if (op.code == Code::reduction)
      expect(op, !op.blocks[0].empty() && f_[op.blocks[0].back()].code == Code::yield, "does not end in a yield");
    if (op.code == Code::assertion)
      expect(op, op.value >= 0 && op.value < std::ssize(f_.messages), "has no message");
    if (op.code == Code::parallel)
      expect(op, std::ranges::all_of(op.reductions(), [&](Id id) { return f_[id].code == Code::reduction; }),
             "names something that is not a reduction");
  }

  void check_types(const Op &op) const {
    const auto all_are = [&](std::size_t first, Scalar type) {
      const auto operands = std::span(op.operands).subspan(first);
      expect(op, std::ranges::all_of(operands, [&](Id id) { return f_[id].type == type; }), "has a mistyped operand");
    };
    const auto first_is = [&](bool holds) { expect(op, holds, "has a wrong first operand"); };
    if (op.code >= Code::add && op.code <= Code::elementary)
      return all_are(0, op.type);
    if (op.code >= Code::eq && op.code <= Code::le) {
      expect(op, op.type == Scalar::boolean, "does not give bool");
      return all_are(0, f_[op.operands[0]].type);
    }
    switch (op.code) {
    case Code::select: first_is(f_[op.operands[0]].type == Scalar::boolean); return all_are(1, op.type);
    case Code::if_:
    case Code::assertion: return all_are(0, Scalar::boolean);
    case Code::element:
      first_is(f_[op.operands[0]].path.node &&
               f_[op.operands[0]].path.node->type.rank() + 1 == std::ssize(op.operands));
      return all_are(1, Scalar::i64);
    case Code::load:
    case Code::store:
    case Code::update:
      first_is(f_[op.operands[0]].path.node && f_[op.operands[0]].path.node->type == op.type);
      return all_are(1, op.type);
    case Code::write:
    case Code::atomic: return all_are(2, op.type);
    case Code::get:
    case Code::set: first_is(f_[op.operands[0]].code == Code::variable); return all_are(0, op.type);
    case Code::contribute:
      first_is(f_[op.operands[0]].code == Code::reduction && f_[op.operands[0]].value + 1 == std::ssize(op.operands));
      return expect(op,
                    std::ranges::equal(f_[op.operands[0]].variables(), std::span(op.operands).subspan(1),
                                       [&](Id variable, Id value) { return f_[variable].type == f_[value].type; }),
                    "has a mistyped operand");
    case Code::read:
    case Code::read_fixed:
    case Code::check_index:
    case Code::check_length:
    case Code::for_:
    case Code::parallel: return all_are(0, Scalar::i64);
    default: return;
    }
  }

  void expect(const Op &op, bool holds, std::string_view otherwise) const {
    if (!holds)
      fail_at(op.where, Fault::internal, fmt::format("after {}, '{}' {}", after_, info(op.code).name, otherwise));
  }

  const Function &f_;
  std::string_view after_;
  std::vector<bool> visible_;
  std::vector<const Op *> loops_;
};

} // namespace

void verify(const Function &function, std::string_view after) {
  Verifier(function, after).block(function.body, nullptr);
}

} // namespace ravel::ir
