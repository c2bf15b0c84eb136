// A CPU's caches: whole lines for stores, stores that go around the caches, and loads that are asked for early.

#include "jit/lower/lowering.h"
#include "kernels-ir/analysis/slice.h"
#include "lib/memory.h"

namespace ravel::jit {
namespace {

/// A loop that moves this much has pushed the start of its output out of the caches before it ends.
constexpr std::int64_t fewest_streamed_bytes = 32 << 20;
/// A core can follow only a few streams, and gather only a few unfinished cache lines.
constexpr std::size_t most_streams = 8;
/// That of `malloc`.
constexpr std::uint64_t stream_alignment = 16;
/// In bytes ahead of the access.
constexpr std::int64_t stream_distance = 4096;
constexpr std::int64_t row_distance = 512;
/// Shorter loops gain less from aligned stores than the extra step costs.
constexpr std::int64_t fewest_aligned_steps = 8;

using Stream = std::pair<Id, Id>; ///< a base and an offset

} // namespace

void Lowering::plan_streaming(const Op &loop, const LoopShape &shape) {
  if (shape.width == 1 || !shape.cost)
    return;
  std::set<Path> read, touched;
  std::int64_t bytes = 0;
  f_.walk(loop.blocks[0], [&](Id, const Op &op) {
    if (op.is_access() && op.code != Code::write)
      read.insert(op.path);
    if (op.is_access() && touched.insert(op.path).second)
      bytes += size_of(op.type) * shape.width;
  });
  std::set<Stream> written;
  for (const Id id : loop.blocks[0])
    if (const Op &op = f_[id]; op.code == Code::write && !read.contains(op.path) && !f_.is_shared(op.path)) {
      written.emplace(op.operands[0], op.operands[1]);
      streamed_.insert(op.path);
    }
  // With several axes, rows may end inside a line, which is then fetched after all while the later stores wait.
  if (written.size() > most_streams || loop.value > 1)
    streamed_.clear();
  if (bytes > 0)
    is_streaming_ = b_.CreateICmpSGE(word(count_word), b_.getInt64(fewest_streamed_bytes / bytes));
}

/// Vectors that start anywhere would change the rounding of a reduction, and cut through the blocks of an AoSoA.
llvm::Value *Lowering::lanes_before_alignment(const Op &loop, llvm::Value *begin, llvm::Value *end) {
  const Block &body = loop.blocks[0];
  const auto write = std::ranges::find_if(
      body, [&](Id id) { return f_[id].code == Code::write && form_of(f_[id], lanes_) == AccessForm::contiguous; });
  if (is_in_row_ || !loop.reductions().empty() || lanes_->needs_whole_steps() || write == body.end())
    return nullptr;
  const Op &op = f_[*write];
  const Slice needed(f_, {op.operands[0], op.operands[1]});
  std::vector<Id> computed;
  for (const Slice::Step &step : needed.steps())
    if (step.op->code != Code::index && std::ranges::count(body, step.id) > 0) {
      if (step.op->nature() != Nature::pure || is_varying(step.id))
        return nullptr;
      computed.push_back(step.id);
    }
  values_[body[loop.value - 1]] = begin;
  for (const Id id : computed)
    emit(id, f_[id]);
  const std::int64_t line = std::min<std::int64_t>(buffer_alignment, width() * size_of(op.type));
  llvm::Value *bytes = b_.CreateAnd(b_.CreateNeg(b_.CreatePtrToInt(address(op, false), b_.getInt64Ty())), line - 1);
  return b_.CreateSelect(b_.CreateICmpSGE(b_.CreateSub(end, begin), b_.getInt64(fewest_aligned_steps * width())),
                         b_.CreateUDiv(bytes, b_.getInt64(size_of(op.type))), b_.getInt64(0));
}

void Lowering::store_vector(const Op &write, llvm::Value *vector, llvm::Value *address) {
  if (!is_streaming_ || !streamed_.contains(write.path) ||
      vector->getType()->getPrimitiveSizeInBits() < 8 * stream_alignment) {
    b_.CreateAlignedStore(vector, address, alignment(write.type));
    return;
  }
  llvm::Value *misalignment = b_.CreateAnd(b_.CreatePtrToInt(address, b_.getInt64Ty()), stream_alignment - 1);
  llvm::BasicBlock *streamed = new_block();
  llvm::BasicBlock *cached = new_block();
  llvm::BasicBlock *after = new_block();
  b_.CreateCondBr(b_.CreateAnd(is_streaming_, b_.CreateIsNull(misalignment)), streamed, cached);
  b_.SetInsertPoint(streamed);
  b_.CreateAlignedStore(vector, address, llvm::Align(stream_alignment))
      ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                    llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
  b_.CreateBr(after);
  b_.SetInsertPoint(cached);
  b_.CreateAlignedStore(vector, address, alignment(write.type));
  continue_at(after);
}

/// Streamed stores are not ordered with others.
void Lowering::finish_streaming() {
  if (is_streaming_ && !streamed_.empty())
    guarded(is_streaming_, false, [&] { b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent); });
}

void Lowering::prefetch(const Op &access, llvm::Value *distance) {
  const std::vector<std::int64_t> &offsets = lanes_->offsets(access.operands[1]);
  // The next row lies ahead even if this one is walked backwards.
  const std::int64_t stride = is_in_row_ ? std::abs(offsets[1]) : offsets[1];
  const std::int64_t bytes = stride * width();
  if (f_.is_shared(access.path) || bytes <= 0 || stride > buffer_alignment)
    return;
  for (std::int64_t line = 0; line < bytes; line += buffer_alignment)
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                       {b_.CreatePtrAdd(b_.CreatePtrAdd(address(access, false), distance), b_.getInt64(line)),
                        b_.getInt32(0), b_.getInt32(3), b_.getInt32(1)});
}

void Lowering::prefetch_for(const Op &loop) {
  // Some processors do not look ahead of masked loads by themselves.
  const bool is_short_row = is_in_row_ && mask_;
  if (!lanes_ || lanes_->diverges(loop) || (!is_short_row && (!is_streaming_ || mask_)))
    return;
  std::map<Stream, const Op *> streams;
  for (const Id id : loop.blocks[0]) {
    const Op &op = f_[id];
    if (f_.exits(op))
      return;
    if (op.is_access() && !streamed_.contains(op.path) && is_uniform(op.operands[0]) &&
        lanes_->spread(op.operands[1]) == Spread::linear)
      streams.emplace(Stream(op.operands[0], op.operands[1]), &op);
  }
  // A row that had whole steps needs no help.
  llvm::Value *distance = is_short_row ? b_.CreateSelect(b_.CreateIsNull(scalar(loop.blocks[0][0])),
                                                         b_.getInt64(row_distance), b_.getInt64(0))
                                       : b_.getInt64(stream_distance);
  if (!streams.empty() && streams.size() <= most_streams)
    guarded(is_short_row ? nullptr : is_streaming_, false, [&] {
      for (const auto &[stream, access] : streams)
        prefetch(*access, distance);
    });
}

} // namespace ravel::jit
