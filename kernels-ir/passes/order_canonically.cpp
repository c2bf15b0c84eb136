#include "kernels-ir/passes/deferring.h"
#include "kernels-ir/passes/passes.h"

#include <algorithm>

namespace ravel::ir {
namespace {

bool is_movable(const Op &op) {
  return op.nature() == Nature::pure || op.nature() == Nature::stable || op.nature() == Nature::observer ||
         op.nature() == Nature::check;
}

class Order : public Deferring {
public:
  explicit Order(const Function &f) : Deferring(f), hashes_(f.ops.size()) {
    std::uint64_t fixed_so_far = 0;
    f.walk([&](Id id, const Op &op) {
      std::uint64_t hash = 0;
      const auto mix = [&](std::uint64_t part) { hash = std::rotl((hash ^ part) * 0x9e3779b97f4a7c15, 31); };
      for (const std::int64_t part :
           {std::int64_t{static_cast<int>(op.code)}, std::int64_t{static_cast<int>(op.type)}, op.value})
        mix(part);
      if (op.code == Code::argument || op.code == Code::field)
        mix(op.path.argument * std::uint64_t{max_type_nodes} + op.path.node->number);
      if (!is_movable(op) || op.nature() == Nature::observer)
        mix(is_movable(op) ? fixed_so_far : ++fixed_so_far);
      for (const Id operand : op.operands)
        mix(hashes_[operand]);
      hashes_[id] = hash;
    });
  }

private:
  void rewrite_all(const Block &block) override {
    std::vector<Id> segment;
    for (const Id id : block) {
      if (is_movable(in[id])) {
        segment.push_back(id);
        continue;
      }
      flush(segment, in[id].operands);
      rewrite_one(id);
    }
    flush(segment, {});
  }

  /// First what the next effect needs, then the rest in the order of their hashes.
  void flush(std::vector<Id> &segment, const std::vector<Id> &needed) {
    for (const Id id : segment)
      defer(id);
    for (const Id id : needed)
      emit_with_operands(id);
    std::set<Id> used;
    for (const Id id : segment)
      used.insert(in[id].operands.begin(), in[id].operands.end());
    std::erase_if(segment, [&](Id id) { return used.contains(id); });
    std::ranges::sort(segment, {}, [&](Id id) { return hashes_[id]; });
    for (const Id id : segment)
      emit_with_operands(id);
    segment.clear();
  }

  std::vector<std::uint64_t> hashes_;
};

} // namespace

Function order_canonically(const Function &function) { return Order(function).run(); }

} // namespace ravel::ir
