#include "jit/cuda/cuda.h"
#include "jit/cuda/stream.h"

#include <algorithm>
#include <bit>

namespace ravel::jit {
namespace {

/// A fixed number, so that a reduction's result depends on nothing but its input. It fills the largest GPUs by half.
constexpr std::int64_t most_reducing_blocks = 512;
constexpr std::int64_t most_partials = most_reducing_blocks * (block_size / warp_size);

std::int64_t best_block_size(CudaHandle function) {
  int blocks = 0;
  int threads = 0;
  driver().cuOccupancyMaxPotentialBlockSize(&blocks, &threads, function, nullptr, 0, 0);
  return std::bit_floor<unsigned>(std::clamp(threads, warp_size, most_threads_in_block));
}

/// A program's PTX, loaded on one GPU.
class Module {
public:
  Module(const CudaContext &context, const std::string &ptx, const Program &program) {
    std::string log(16 << 10, '\0');
    std::array options{cu::jit_error_log, cu::jit_error_log_size};
    std::array<void *, 2> values{log.data(), pointer_at(std::ssize(log) - 1)};
    CudaHandle module = nullptr;
    if (const int code =
            driver().cuModuleLoadDataEx.unchecked(&module, ptx.c_str(), options.size(), options.data(), values.data());
        code != 0)
      fail_call("cuModuleLoadDataEx", code, log.substr(0, log.find('\0')));
    owner_.reset(
        module, [&context](CudaHandle loaded) { context.release([&] { driver().cuModuleUnload.unchecked(loaded); }); });
    for (const Task &task : program.schedule.tasks) {
      const std::string name = task_name(static_cast<int>(functions.size()));
      driver().cuModuleGetFunction(&functions.emplace_back(), module, name.c_str());
      if (const int input = task.loop == no_op ? -1 : program.loops.at(task.loop).chosen_size; input >= 0)
        block_sizes.emplace_back(input, best_block_size(functions.back()));
    }
  }

  std::vector<CudaHandle> functions;
  std::vector<std::pair<int, std::int64_t>> block_sizes; ///< the inputs that grids left open, with their values

private:
  std::shared_ptr<void> owner_;
};

class CudaRunner final : public TaskRunner {
public:
  CudaRunner(CudaStream &stream, const Module &module, InFlight &launch, Words words)
      : stream_(stream), module_(module), launch_(launch), program_(*launch.program), words_(words),
        frame_(program_.schedule.frame_slots.size()) {
    for (const auto &[input, size] : module.block_sizes)
      words[program_.first_input() + input] = size;
    const std::int64_t spilled = spills_inputs(program_) ? std::ssize(words) - program_.first_input() : 0;
    std::int64_t partial_words = 0;
    for (const auto &[loop, shape] : program_.loops)
      partial_words = std::max(partial_words, shape.partial_words * most_partials);
    const std::int64_t frame_bytes = 8 * std::ssize(frame_);
    words[frame_word] = stream.scratch(frame_bytes + 8 * (partial_words + spilled));
    words[partials_word] = words[frame_word] + frame_bytes;
    if (spilled > 0) {
      spilled_at_ = words[partials_word] + 8 * partial_words;
      stream.upload(spilled_at_, &words[program_.first_input()], 8 * spilled);
    }
    stream.admit(launch);
    words[failure_word] = launch.record;
  }

  void run_serial(int task) override { launch(task, 1, {1, 1, 1}); }

  void run_parallel(int task, const LoopShape &shape, std::int64_t units) override {
    // Threads stride over what a grid this large does not cover.
    std::int64_t blocks = std::min(divide_up(units, block_size), stream_.gpu().context.max_blocks);
    if (shape.partial_words > 0)
      blocks = std::min(blocks, most_reducing_blocks);
    launch(task, blocks, {block_size, 1, 1});
    if (shape.partial_words > 0) {
      words_[count_word] = blocks * (block_size / warp_size);
      launch(task + 1, 1, {warp_size, 1, 1});
    }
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
  void launch(int task, std::int64_t blocks, const BlockSize &threads) {
    // The host reads the first input from the words between tasks, so its place is only borrowed.
    const std::int64_t first_input = spilled_at_ != 0 ? std::exchange(words_[program_.first_input()], spilled_at_) : 0;
    void *parameter = words_.data();
    driver().cuLaunchKernel(module_.functions[task], blocks, 1, 1, threads[0], threads[1], threads[2], 0,
                            stream_.lane().stream, &parameter, nullptr);
    if (spilled_at_ != 0)
      words_[program_.first_input()] = first_input;
    launch_.may_have_failed = program_.schedule.can_fail;
    frame_is_current_ = false;
  }

  CudaStream &stream_;
  const Module &module_;
  InFlight &launch_;
  const Program &program_;
  Words words_;
  std::int64_t spilled_at_ = 0;
  std::vector<std::int64_t> frame_;
  bool frame_is_current_ = false;
  Failure failure_;
};

class CudaExecutable final : public Executable {
public:
  CudaExecutable(std::shared_ptr<const Program> program, std::string ptx)
      : program_(std::move(program)), ptx_(std::move(ptx)) {}

  void load(Device device) const override {
    const CudaContext &context = CudaStream::of(device).gpu().context;
    const CudaContext::Current current(context);
    module_on(context);
  }

  std::vector<std::int64_t> run(const Launch &launch) const override {
    CudaStream &stream = CudaStream::of(launch.device);
    const CudaContext::Current current(stream.gpu().context);
    const std::shared_ptr<const Module> module = module_on(stream.gpu().context);
    const auto in_flight = std::make_shared<InFlight>(InFlight{module, program_});
    std::vector<std::int64_t> result = enqueue(launch, stream, *module, in_flight);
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
    return output == Output::assembly ? ptx_ : generate_for_cuda(*program_, output);
  }

private:
  std::vector<std::int64_t> enqueue(const Launch &launch, CudaStream &stream, const Module &module,
                                    const std::shared_ptr<InFlight> &in_flight) const {
    Timeline &timeline = stream.gpu().timeline;
    const std::lock_guard lock(stream.launching);
    timeline.prepare(stream.lane(), launch.device_buffers);
    CudaRunner runner(stream, module, *in_flight, launch.words);
    std::vector<std::int64_t> result;
    try {
      result = run_schedule(*program_, launch.words, runner);
    } catch (...) {
      // The tasks that were queued need the code, and the staged data that the caller is about to drop.
      timeline.record(stream.lane(), launch.device_buffers, in_flight);
      stream.gpu().context.release([&] { stream.synchronize(); });
      throw;
    }
    in_flight->is_awaited = launch.waits || runner.has_failed();
    timeline.record(stream.lane(), launch.device_buffers, in_flight);
    return result;
  }

  std::shared_ptr<const Module> module_on(const CudaContext &context) const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Module> &module = modules_[&context];
    if (!module)
      module = std::make_shared<Module>(context, ptx_, *program_);
    return module;
  }

  std::shared_ptr<const Program> program_;
  std::string ptx_;
  mutable std::mutex mutex_;
  mutable std::map<const CudaContext *, std::shared_ptr<const Module>> modules_;
};

} // namespace

std::shared_ptr<const Executable> cuda_executable(std::shared_ptr<const Program> program, std::string ptx) {
  return std::make_shared<CudaExecutable>(std::move(program), std::move(ptx));
}

} // namespace ravel::jit
