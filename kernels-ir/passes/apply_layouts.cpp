#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"
#include "lib/addressing.h"
#include "lib/presence.h"

#include <unordered_map>

namespace ravel::ir {
namespace {

/// Runs the address arithmetic of one argument by emitting it.
struct IrMachine {
  using Int = Id;
  Emitter *out;
  Path root;

  Id constant(std::int64_t value) const { return out->integer(value); }
  Id add(Id a, Id b) const { return out->apply(Code::add, {a, b}); }
  Id sub(Id a, Id b) const { return out->apply(Code::sub, {a, b}); }
  Id mul(Id a, Id b) const { return out->apply(Code::mul, {a, b}); }
  Id max(Id a, Id b) const { return out->apply(Code::max, {a, b}); }

  Id quotient(Id a, std::int64_t b) const {
    const auto divisor = static_cast<std::uint64_t>(b);
    return std::has_single_bit(divisor) ? out->apply(Code::shr, {a, constant(std::countr_zero(divisor))})
                                        : out->apply(Code::div, {a, constant(b)});
  }

  Id remainder(Id a, std::int64_t b) const {
    return std::has_single_bit(static_cast<std::uint64_t>(b)) ? out->apply(Code::bit_and, {a, constant(b - 1)})
                                                              : out->apply(Code::rem, {a, constant(b)});
  }

  bool is_shared() const { return out->function().is_shared(root); }
  Id object() const { return is_shared() ? constant(0) : out->input({Input::Source::object, root}); }
  Id slot(int index) const {
    return is_shared() ? constant(out->function().shared_array(root).slots[index])
                       : out->input({.source = Input::Source::slot, .path = root, .value = index});
  }

  Id stored(Address<Id> at, Scalar type) const {
    const std::optional<std::int64_t> offset = out->function().constant(at.offset);
    const bool is_in_object = at.base == object() && offset && *offset >= 0;
    return out->cast(Scalar::i64,
                     is_in_object
                         ? out->input({.source = Input::Source::stored, .path = root, .offset = *offset, .type = type})
                         : out->emit({Code::read_fixed, type, {at.base, at.offset}}));
  }

  /// Anywhere but directly in the argument, such a container is staged.
  Id computed(Address<Id> at, std::int64_t (*function)(const void *)) const {
    return out->input(
        {.source = Input::Source::computed, .path = root, .offset = (*out)[at.offset].value, .function = function});
  }
};

/// A read depends on its bounds check, but not on the test that an option around its container has a value.
bool may_hoist_reads(const Placement &placement) {
  return placement.bounds_checks &&
         std::ranges::none_of(placement.layouts, [](const LayoutNode *root) { return has_guarded_pointer(*root); });
}

class ApplyLayouts : public Rewriter {
public:
  ApplyLayouts(const Function &f, const Placement &placement)
      : Rewriter(f, {.hoist = true, .reads_are_guarded = may_hoist_reads(placement)}), placement_(placement) {}

private:
  struct Reference {
    IrMachine machine;
    const LayoutNode *node;
    Cursor<Id> at;
  };

  Id rewrite(Id id, const Op &op) override {
    switch (op.code) {
    case Code::argument: {
      const IrMachine machine{&out, op.path};
      const LayoutNode *layout = machine.is_shared() ? op.path.node : placement_.layouts[op.path.argument];
      references_.insert_or_assign(id, Reference{machine, layout, Addressing(machine).root(machine.object())});
      return no_op;
    }
    case Code::field:
    case Code::element: references_.insert_or_assign(id, descend(references_.at(op.operands[0]), op)); return no_op;
    case Code::extent: {
      const Reference &array = references_.at(op.operands[0]);
      return Addressing(array.machine).extent(*array.node, array.at, static_cast<int>(op.value));
    }
    case Code::load:
      return access(in.is_shared(op.path) || placement_.written.contains(op.path) ? Code::read : Code::read_fixed, op);
    case Code::store: return access(Code::write, op);
    case Code::update: return access(Code::atomic, op);
    default: return copy(op);
    }
  }

  Reference descend(const Reference &outer, const Op &op) const {
    const LayoutNode *inner = &find_node(*outer.node, op.path.node->number);
    if (op.code == Code::field)
      return {outer.machine, inner, outer.at};
    std::vector<Id> indices;
    for (const Id index : std::span(op.operands).subspan(1))
      indices.push_back(mapped(index));
    return {outer.machine, inner, Addressing(outer.machine).element(*outer.node, outer.at, indices)};
  }

  Id access(Code code, const Op &op) {
    const auto &[machine, leaf, at] = references_.at(op.operands[0]);
    const auto [base, offset] = Addressing(machine).address(leaf->site, at);
    std::vector operands{base, offset};
    if (leaf->site.is_bit()) {
      const Id byte = out.emit({.code = Code::read_fixed, .type = Scalar::u8, .operands = operands, .path = op.path});
      // Vector units shift no narrower lanes by varying amounts.
      const auto narrow = [&](std::int64_t value) { return out.constant(Scalar::u32, value); };
      const Id place =
          out.apply(Code::bit_and, {out.cast(Scalar::u32, Addressing(machine).entry(leaf->site, at)), narrow(7)});
      const Id shifted = out.apply(Code::shr, {out.cast(Scalar::u32, byte), place});
      return out.apply(Code::ne, {out.apply(Code::bit_and, {shifted, narrow(1)}), narrow(0)});
    }
    for (const Id value : std::span(op.operands).subspan(1))
      operands.push_back(mapped(value));
    const auto twin = placement_.same_as.find(op.path);
    return out.emit({.code = code,
                     .type = op.type,
                     .operands = std::move(operands),
                     .path = twin == placement_.same_as.end() ? op.path : twin->second,
                     .combine = op.combine,
                     .fetches = op.fetches});
  }

  const Placement &placement_;
  std::unordered_map<Id, Reference> references_;
};

} // namespace

Function apply_layouts(const Function &function, const Placement &placement) {
  return ApplyLayouts(function, placement).run();
}

} // namespace ravel::ir
