#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

/// What a mirror keeps in buffers of its own may be on a GPU, where the launch cannot read it.
bool lies_in_argument(const Op &op) {
  return (op.code == Code::extent && op.path.node->start.site.slot < 0) ||
         (op.code == Code::load && op.path.node->site.slot < 0);
}

class FindInputs : public Rewriter {
public:
  explicit FindInputs(const Function &f) : Rewriter(f) {
    f.walk([&](Id, const Op &op) {
      if ((op.code == Code::store || op.code == Code::update) && !container_of(*op.path.node))
        written_types_.insert(op.type);
    });
  }

private:
  Id rewrite(Id /*id*/, const Op &op) override {
    const std::optional<std::int64_t> bytes = lies_in_argument(op) ? fixed_offset(op.operands[0]) : std::nullopt;
    if (bytes && op.code == Code::extent)
      return out.input({.source = Input::Source::extent, .path = op.path, .offset = *bytes, .value = op.value});
    // A write to another argument may reach this field, since one struct can be passed twice.
    if (bytes && (goes_by_value(route_to(*op.path.node).front()->type) || !written_types_.contains(op.type)))
      return out.input({.source = Input::Source::stored,
                        .path = op.path,
                        .offset = op.path.node->site.offset + *bytes,
                        .type = op.type});
    return copy(op);
  }

  /// What constant indices into fixed arrays add, if the reference has no other index.
  std::optional<std::int64_t> fixed_offset(Id reference) const {
    std::int64_t bytes = 0;
    for (; in[reference].code != Code::argument; reference = in[reference].operands[0]) {
      if (guards_payload(in[reference].path.node->parent->type)) // the launch must not read what may be garbage
        return std::nullopt;
      if (in[reference].code != Code::element)
        continue;
      const LayoutNode &array = *in[reference].path.node->parent;
      const std::int64_t index = in.constant(in[reference].operands[1]).value_or(-1);
      if (array.type.kind() != Kind::fixed_array || index < 0 || index >= array.type.length())
        return std::nullopt;
      bytes += index * array.element_bytes;
    }
    return bytes;
  }

  std::set<Scalar> written_types_; ///< of scalars that lie directly in an argument
};

} // namespace

Function find_inputs(const Function &function) { return FindInputs(function).run(); }

} // namespace ravel::ir
