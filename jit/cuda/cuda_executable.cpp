#include "jit/cuda/cuda.h"
#include "jit/cuda/gpus.h"
#include "jit/cuda/module_loader.h"
#include "jit/cuda/row_split.h"
#include "jit/cuda/stream.h"
#include "jit/lower/gpu_limits.h"
#include "kernels-ir/passes/for_gpu.h"
#include "kernels-ir/pipeline.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <bit>

namespace ravel::jit {
namespace {

/// A fixed number, so that a reduction's result depends on nothing but its input. It fills the largest GPUs.
constexpr std::int64_t most_reducing_blocks = 1024;
/// With fewer units than this, folding its result would take a thread longer than a body with no loop does.
constexpr std::int64_t light_units_of_thread = 4;
constexpr std::int64_t partials_of_combining_warp = 64;
constexpr std::int64_t most_warps = most_reducing_blocks * (block_size / warp_size);
constexpr std::int64_t most_partials = most_warps + most_warps / partials_of_combining_warp;
static_assert(most_warps / partials_of_combining_warp <= most_combined_at_once);

std::int64_t best_block_size(CudaHandle function) {
  int blocks = 0;
  int threads = 0;
  driver().cuOccupancyMaxPotentialBlockSize(&blocks, &threads, function, nullptr, 0, 0);
  return std::bit_floor<unsigned>(std::clamp(threads, warp_size, most_threads_in_block));
}

/// A task on one GPU.
struct LoadedTask {
  CudaHandle function = nullptr;
  std::int64_t block = block_size;
  std::optional<TaskRows> rows{};
  bool is_light = false; ///< its iterations have no loop of their own
};

bool has_long_loop(const Function &f, const Op &parallel) {
  bool found = false;
  f.walk(parallel.blocks[0], [&](Id, const Op &op) { found |= op.repeats() && !takes_leftovers(op); });
  return found;
}

/// A program's PTX, loaded on one GPU.
class Module {
public:
  Module(const CudaContext &context, const std::string &ptx, const Program &program)
      : resident_threads(std::int64_t{context.attribute(cu::attribute_multiprocessors)} *
                         context.attribute(cu::attribute_threads_of_multiprocessor)),
        owner_(load_module(context, ptx, program.options.disk_cache),
               [&context](CudaHandle loaded) { context.release([&] { driver().cuModuleUnload.unchecked(loaded); }); }) {
    for (const Task &task : program.schedule.tasks) {
      const std::string name = task_name(static_cast<int>(tasks.size()));
      LoadedTask &loaded = tasks.emplace_back();
      driver().cuModuleGetFunction(&loaded.function, owner_.get(), name.c_str());
      if (task.kind != Task::Kind::parallel)
        continue;
      const Op &loop = program.function[task.loop];
      if (has_rows(program.function, task))
        loaded.rows.emplace(program.function, loop);
      loaded.is_light = !has_long_loop(program.function, loop);
      if (const int input = program.loops.at(task.loop).chosen_size; input >= 0)
        block_sizes.emplace_back(input, best_block_size(loaded.function));
      else if (loop.role == Role::plain && loop.reductions().empty())
        loaded.block = best_block_size(loaded.function);
    }
  }

  std::int64_t resident_threads;
  std::vector<LoadedTask> tasks;
  std::vector<std::pair<int, std::int64_t>> block_sizes; ///< the inputs that grids left open, with their values

private:
  std::shared_ptr<void> owner_;
};

/// A launch's words, with the values that follow from them.
class GpuWords {
public:
  GpuWords(const GpuProgram &program, const Module &module, Words given) : words_(program.all_words()) {
    std::ranges::copy(given, words_.begin());
    for (const auto &[input, size] : module.block_sizes)
      words_[program.first_input() + input] = size;
    program.values.compute(all().subspan(program.first_input()), all().subspan(program.word_count()));
  }

  Words all() { return words_; }

private:
  llvm::SmallVector<std::int64_t, 64> words_;
};

class CudaRunner final : public TaskRunner {
public:
  CudaRunner(CudaStream &stream, const Module &module, const GpuProgram &program, InFlight &launch, Words words,
             std::int64_t most_items)
      : stream_(stream), module_(module), launch_(launch), program_(program), words_(words), most_items_(most_items),
        frame_(program_.schedule.frame_slots.size()) {
    const std::int64_t spilled = program_.spills_inputs() ? std::ssize(words_) - program_.first_input() : 0;
    std::int64_t partial_words = 0;
    for (const auto &[loop, shape] : program_.loops)
      partial_words = std::max(partial_words, shape.partial_words * most_partials);
    const std::int64_t frame_bytes = 8 * std::ssize(frame_);
    words_[frame_word] = stream.scratch(CudaStream::ScratchUse::launch, frame_bytes + 8 * (partial_words + spilled));
    partials_at_ = words_[frame_word] + frame_bytes;
    if (spilled > 0) {
      spilled_at_ = partials_at_ + 8 * partial_words;
      stream.upload(spilled_at_, &words_[program_.first_input()], 8 * spilled);
    }
    stream.admit(launch);
    words_[failure_word] = launch.record;
  }

  void run_serial(int task) override { launch(task, 1, {1, 1, 1}); }

  void note_extent(Id extent, std::int64_t length) override {
    const std::optional<int> position = program_.values.position_of_divisor(extent);
    if (!position)
      return;
    const int first = program_.word_count() + *position;
    const auto divisor = words_.subspan(first).first<LaunchValues::divisor_words>();
    LaunchValues::write_divisor(length, divisor);
    if (spilled_at_ != 0)
      stream_.upload(spilled_at_ + std::int64_t{8} * (first - program_.first_input()), divisor.data(),
                     divisor.size_bytes());
  }

  void run_parallel(int task, const LoopShape &shape, std::int64_t units) override {
    const auto start = [&] { shape.partial_words > 0 ? reduce(task, units) : cover(task, units); };
    module_.tasks[task].rows ? split_huge_rows(task, units, start) : start();
    if (shape.partial_words > 0)
      combine(task + 1, shape, reducing_blocks(task, units) * (block_size / warp_size));
  }

  void run_grid(int task, std::int64_t blocks, const BlockSize &threads) override {
    launch(task, std::min(blocks, stream_.gpu().context.max_blocks), threads);
  }

  std::span<const std::int64_t> frame() override {
    if (!frame_is_current_) {
      const std::size_t failure_bytes = program_.schedule.can_fail ? sizeof failure_ : 0;
      stream_.read_status(std::array<CudaStream::StatusRead, 2>{
          {{&failure_, launch_.record, failure_bytes}, {frame_.data(), words_[frame_word], 8 * frame_.size()}}});
      launch_.may_have_failed = has_failed();
      frame_is_current_ = true;
    }
    return frame_;
  }

  bool has_failed() const override { return failure_.check != 0; }

private:
  /// A thread for each unit, in as many launches as that takes.
  void cover(int task, std::int64_t units) {
    const LoadedTask &loaded = module_.tasks[task];
    std::int64_t spread = 0;
    while (loaded.rows && (1 << spread) < warp_size && units <= module_.resident_threads >> (spread + 1))
      ++spread;
    words_[spread_word] = spread;
    const std::int64_t most_blocks = std::min(stream_.gpu().context.max_blocks, (std::int64_t{1} << 32) / loaded.block);
    const std::int64_t units_of_block = loaded.block >> spread;
    for (std::int64_t left = units; left > 0; left -= most_blocks * units_of_block) {
      words_[first_unit_word] = units - left;
      launch(task, std::min(divide_up(left, units_of_block), most_blocks), {loaded.block, 1, 1});
    }
  }

  std::int64_t reducing_blocks(int task, std::int64_t units) const {
    const std::int64_t units_of_block = block_size * (module_.tasks[task].is_light ? light_units_of_thread : 1);
    return std::min({divide_up(units, units_of_block), stream_.gpu().context.max_blocks, most_reducing_blocks});
  }

  /// Threads stride over the units, and each warp leaves a partial result.
  void reduce(int task, std::int64_t units) {
    words_[partials_word] = partials_at_;
    launch(task, reducing_blocks(task, units), {block_size, 1, 1});
  }

  void combine(int task, const LoopShape &shape, std::int64_t results) {
    std::int64_t &partials = words_[count_word] = results;
    if (partials > most_combined_at_once) {
      const std::int64_t warps = divide_up(partials, partials_of_combining_warp);
      launch(task, warps, {warp_size, 1, 1});
      words_[partials_word] += 8 * shape.partial_words * std::exchange(partials, warps);
    }
    launch(task, 1, {warp_size, 1, 1});
  }

  /// `start` launches the task's iterations.
  void split_huge_rows(int task, std::int64_t units, FunctionRef<void()> start) {
    const TaskRows &rows = *module_.tasks[task].rows;
    std::int64_t longest = rows.has_other_lengths ? most_items_ : 0;
    Wide items = longest;
    for (const Id length : rows.known_lengths) {
      longest = std::max(longest, program_.value_of(length, words_));
      items = std::max(items, Wide{units} * program_.value_of(length, words_));
    }
    const RowSplit split(rows, static_cast<std::int64_t>(std::min(items, highest(Scalar::i64))), longest,
                         stream_.gpu().context.max_blocks);
    std::int64_t memory = 0;
    if (split.rounds() > 0) {
      memory = stream_.scratch(CudaStream::ScratchUse::huge_rows, split.bytes());
      driver().cuMemsetD8Async(memory, 0, split.zeroed_bytes(), stream_.lane().stream);
    }
    row_words_ = split.words(Phase::start, 0, memory);
    start();
    const std::int64_t block = module_.tasks[task].block;
    for (int round = 1; round <= split.rounds(); ++round)
      for (const Phase phase : {Phase::pieces, Phase::resume}) {
        row_words_ = split.words(phase, round, memory);
        launch(task, split.warps(phase) * warp_size / block, {block, 1, 1});
      }
  }

  void launch(int task, std::int64_t blocks, const BlockSize &threads) {
    // The host reads the first input from the words between tasks, so its place is only borrowed.
    const std::int64_t first_input = spilled_at_ != 0 ? std::exchange(words_[program_.first_input()], spilled_at_) : 0;
    std::array<void *, 2> parameters{words_.data(), row_words_.data()};
    driver().cuLaunchKernel(module_.tasks[task].function, blocks, 1, 1, threads[0], threads[1], threads[2], 0,
                            stream_.lane().stream, parameters.data(), nullptr);
    if (spilled_at_ != 0)
      words_[program_.first_input()] = first_input;
    launch_.may_have_failed = program_.schedule.can_fail;
    frame_is_current_ = false;
  }

  CudaStream &stream_;
  const Module &module_;
  InFlight &launch_;
  const GpuProgram &program_;
  Words words_;
  std::int64_t most_items_;
  RowWords row_words_;
  std::int64_t partials_at_ = 0;
  std::int64_t spilled_at_ = 0;
  std::vector<std::int64_t> frame_;
  bool frame_is_current_ = false;
  Failure failure_;
};

class CudaExecutable final : public Executable {
public:
  CudaExecutable(std::shared_ptr<const GpuProgram> program, std::string ptx)
      : program_(std::move(program)), ptx_(std::move(ptx)) {}

  void load(Device device) const override {
    const CudaContext &context = CudaStream::of(device).gpu().context;
    const CudaContext::Current current(context);
    module_on(context, Indices::narrow);
  }

  void load_ahead() const override {
    try {
      for (Gpu *gpu : open_gpus())
        if (gpu->context.target == program_->target)
          load(gpu->home.device());
    } catch (const Error &) { // NOLINT(bugprone-empty-catch): PTX that the driver refuses must still be readable
    }
  }

  std::vector<std::int64_t> run(const Launch &launch) const override {
    CudaStream &stream = CudaStream::of(launch.device);
    const CudaContext::Current current(stream.gpu().context);
    std::shared_ptr<const Module> module = module_on(stream.gpu().context, Indices::narrow);
    GpuWords words(*program_, *module, launch.words);
    if (!is_narrow(launch, words.all())) {
      module = module_on(stream.gpu().context, Indices::wide);
      words = GpuWords(*program_, *module, launch.words);
    }
    const auto in_flight = std::make_shared<InFlight>(InFlight{module, program_});
    std::vector<std::int64_t> result = enqueue(launch, words.all(), stream, *module, in_flight);
    if (in_flight->is_awaited) {
      const Clock reached = stream.synchronize();
      // It depends on the earlier launches on device arrays, so their failures are its own.
      if (!launch.device_buffers.empty())
        stream.gpu().timeline.report_failures(reached);
      if (in_flight->failure)
        throw Error(*in_flight->failure);
    }
    return result;
  }

  std::string text(Output output) const override {
    return output == Output::assembly ? ptx_ : generate_for_cuda(*program_, Indices::narrow, output);
  }

private:
  bool is_narrow(const Launch &launch, Words words) const {
    return (!program_->narrow.assumes_offsets() || launch.most_items < NarrowValues::limit) &&
           program_->narrow.hold([&](Id id) { return program_->value_of(id, words); });
  }

  std::vector<std::int64_t> enqueue(const Launch &launch, Words words, CudaStream &stream, const Module &module,
                                    const std::shared_ptr<InFlight> &in_flight) const {
    Timeline &timeline = stream.gpu().timeline;
    const std::lock_guard lock(stream.launching);
    timeline.prepare(stream.lane(), launch.device_buffers);
    CudaRunner runner(stream, module, *program_, *in_flight, words, launch.most_items);
    std::vector<std::int64_t> result;
    try {
      result = run_schedule(*program_, words, runner);
    } catch (...) {
      // The tasks that were queued need the code, and the staged data that the caller is about to drop.
      // The caller hears of this error, so a failed check must not surprise a later wait.
      in_flight->is_awaited = true;
      timeline.record(stream.lane(), launch.device_buffers, in_flight);
      stream.gpu().context.release([&] { stream.synchronize(); });
      throw;
    }
    in_flight->is_awaited = launch.waits || runner.has_failed();
    timeline.record(stream.lane(), launch.device_buffers, in_flight);
    return result;
  }

  std::shared_ptr<const Module> module_on(const CudaContext &context, Indices indices) const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Module> &module = modules_[{&context, indices}];
    if (!module)
      module = std::make_shared<Module>(context, indices == Indices::narrow ? ptx_ : ptx_for(*program_, indices).code,
                                        *program_);
    return module;
  }

  std::shared_ptr<const GpuProgram> program_;
  std::string ptx_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const CudaContext *, Indices>, std::shared_ptr<const Module>> modules_;
};

} // namespace

GpuProgram::GpuProgram(const Program &given, bool bounds_offsets)
    : Program(tune_for_gpu(given.function), given.types, given.target, given.options), values(function),
      narrow(function, bounds_offsets) {}

std::int64_t GpuProgram::value_of(Id id, Words words) const {
  const Op &op = function[id];
  return op.code == Code::constant
             ? op.value
             : words[op.code == Code::input ? first_input() + op.value : word_count() + *values.position(id)];
}

std::pair<std::shared_ptr<const Executable>, bool> compile_for_cuda(const Program &program, bool bounds_offsets) {
  auto tuned = std::make_shared<const GpuProgram>(program, bounds_offsets);
  auto [ptx, is_from_disk] = ptx_for(*tuned, Indices::narrow);
  return {std::make_shared<CudaExecutable>(std::move(tuned), std::move(ptx)), is_from_disk};
}

} // namespace ravel::jit
