#include "kernels-ir/passes/deferring.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

class SinkReads : public Deferring {
public:
  explicit SinkReads(const Function &f) : Deferring(f) {}

private:
  void rewrite_all(const Block &block) override {
    std::vector<Id> deferred;
    const auto flush = [&] {
      for (const Id id : std::exchange(deferred, {}))
        emit_with_operands(id);
    };
    for (const Id id : block) {
      const Op &op = in[id];
      defer(id);
      if (op.nature() == Nature::pure || op.code == Code::read_fixed) {
        deferred.push_back(id);
        continue;
      }
      if (!op.blocks.empty() || op.nature() == Nature::exit || op.code == Code::yield)
        flush();
      emit_with_operands(id);
    }
    flush();
  }
};

} // namespace

Function sink_reads(const Function &function) { return SinkReads(function).run(); }

} // namespace ravel::ir
