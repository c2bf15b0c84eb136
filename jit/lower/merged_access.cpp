// A thread's accesses to neighbouring places become one of up to 128 bits, where their alignment is evident.

#include "jit/lower/lowering.h"
#include "kernels-ir/analysis/streams.h"
#include "kernels-ir/passes/for_gpu.h"

#include <algorithm>

namespace ravel::jit {
namespace {

/// PTX has no longer vectors.
constexpr std::int64_t most_elements = 4;

/// Of the base and the offset, without the constant.
std::int64_t alignment_of(const Function &f, const Op &access) {
  return std::min({evident_alignment(f, access.operands[0]), evident_alignment(f, access.operands[1]), widest_access});
}

} // namespace

AccessGroups Lowering::group_accesses(const Block &block) const {
  if (!hooks_.merges_accesses())
    return {f_, block, lanes_};
  return {f_, block, [&](const Op &op) { return op.code != Code::atomic && alignment_of(f_, op) > size_of(op.type); }};
}

void Lowering::emit_merged(const std::vector<Id> &members) {
  std::multimap<std::int64_t, Id> places;
  for (const Id member : members)
    places.emplace(f_[member].value, member);
  const std::int64_t size = size_of(f_[members.front()].type);
  for (auto next = places.begin(); next != places.end();) {
    const std::int64_t start = next->first;
    const auto fills = [&](std::int64_t bytes) {
      bool is_whole = start % bytes == 0;
      for (std::int64_t at = start; is_whole && at < start + bytes; at += size)
        is_whole = places.contains(at);
      return is_whole;
    };
    std::int64_t bytes = std::min(alignment_of(f_, f_[members.front()]), most_elements * size);
    while (bytes > size && !fills(bytes))
      bytes /= 2;
    std::vector<Id> run;
    for (; next != places.end() && next->first < start + bytes; ++next)
      run.push_back(next->second);
    emit_run(run, static_cast<int>(bytes / size));
  }
}

void Lowering::emit_run(const std::vector<Id> &run, int length) {
  const Op &first = f_[run.front()];
  if (length == 1) {
    for (const Id id : run)
      first.code == Code::write ? emit_write(f_[id]) : emit_read(id, f_[id]);
    return;
  }
  const std::int64_t size = size_of(first.type);
  const llvm::Align aligned(length * size);
  // Not floats, two of which LLVM would hold in one register and take apart again.
  llvm::Type *element = b_.getIntNTy(8 * size);
  llvm::Type *type = llvm::FixedVectorType::get(element, length);
  const auto position = [&](Id id) { return static_cast<std::uint64_t>((f_[id].value - first.value) / size); };
  if (first.code == Code::write) {
    llvm::Value *all = llvm::PoisonValue::get(type);
    for (const Id id : run)
      all = b_.CreateInsertElement(all, b_.CreateBitCast(to_memory(scalar(f_[id].operands[2]), f_[id].type), element),
                                   position(id));
    b_.CreateAlignedStore(all, address(first, false), aligned);
    return;
  }
  llvm::LoadInst *all = b_.CreateAlignedLoad(type, address(first, false), aligned);
  if (std::ranges::all_of(run, [&](Id id) { return f_[id].code == Code::read_fixed; }))
    all->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
  for (const Id id : run)
    values_[id] = from_memory(b_.CreateBitCast(b_.CreateExtractElement(all, position(id)), memory_type(f_[id].type, 1)),
                              f_[id].type);
}

} // namespace ravel::jit
