#include "jit/cuda/context.h"
#include "jit/cuda/cuda.h"

#include <algorithm>

namespace ravel::jit {
namespace {

/// A fixed number, so that a reduction's result depends on nothing but its input. It fills the largest GPUs by half.
constexpr std::int64_t most_reducing_blocks = 512;
constexpr std::int64_t most_partials = most_reducing_blocks * (block_size / warp_size);

/// A program's PTX, loaded on one GPU.
class Module {
public:
  Module(CudaContext &context, const std::string &ptx, int tasks) {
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
    for (int task = 0; task < tasks; ++task)
      driver().cuModuleGetFunction(&functions.emplace_back(), module, task_name(task).c_str());
  }

  std::vector<CudaHandle> functions;

private:
  std::shared_ptr<void> owner_;
};

class CudaRunner final : public TaskRunner {
public:
  CudaRunner(CudaContext &context, const std::shared_ptr<const Program> &program,
             const std::shared_ptr<const Module> &module, Words &words)
      : context_(context), program_(*program), module_(*module), words_(words), parameters_(words.begin(), words.end()),
        frame_(program->schedule.frame_slots.size()) {
    const auto inputs = words.begin() + program->first_input();
    const auto spilled = spills_inputs(*program) ? words.end() : inputs;
    std::int64_t partial_words = 0;
    for (const auto &[loop, shape] : program->loops)
      partial_words = std::max(partial_words, shape.partial_words * most_partials);
    const std::int64_t frame_bytes = 8 * std::ssize(frame_);
    words[frame_word] = context.scratch(frame_bytes + 8 * (partial_words + (spilled - inputs)));
    words[partials_word] = words[frame_word] + frame_bytes;
    words[failure_word] = context.begin_launch({module, program, {inputs, spilled}});
    if (const std::vector<std::int64_t> &source = context.latest_launch().spilled_inputs; !source.empty()) {
      const std::int64_t address = parameters_[program->first_input()] = words[partials_word] + 8 * partial_words;
      driver().cuMemcpyHtoDAsync_v2(address, source.data(), 8 * source.size(), context.stream());
    }
  }

  void run_serial(int task) override { launch(task, 1, 1); }

  void run_parallel(int task, const LoopShape &shape, std::int64_t units) override {
    // Threads stride over what a grid this large does not cover.
    std::int64_t blocks = std::min(divide_up(units, block_size), context_.max_blocks());
    if (shape.partial_words > 0)
      blocks = std::min(blocks, most_reducing_blocks);
    launch(task, blocks, block_size);
    if (shape.partial_words > 0) {
      words_[count_word] = blocks * (block_size / warp_size);
      launch(task + 1, 1, warp_size);
    }
  }

  std::span<const std::int64_t> frame() override {
    if (!std::exchange(frame_is_current_, true)) {
      if (program_.schedule.can_fail)
        context_.download(&failure_, words_[failure_word], sizeof failure_);
      context_.download(frame_.data(), words_[frame_word], 8 * frame_.size());
    }
    return frame_;
  }

  bool has_failed() const override { return failure_.check != 0; }

private:
  void launch(int task, std::int64_t blocks, int threads) {
    std::copy_n(words_.begin(), program_.first_input(), parameters_.begin());
    void *parameter = parameters_.data();
    driver().cuLaunchKernel(module_.functions[task], blocks, 1, 1, threads, 1, 1, 0, context_.stream(), &parameter,
                            nullptr);
    frame_is_current_ = false;
  }

  CudaContext &context_;
  const Program &program_;
  const Module &module_;
  Words &words_;
  std::vector<std::int64_t> parameters_;
  std::vector<std::int64_t> frame_;
  bool frame_is_current_ = false;
  Failure failure_;
};

class CudaExecutable final : public Executable {
public:
  explicit CudaExecutable(std::shared_ptr<const Program> program)
      : program_(std::move(program)), ptx_(generate_for_cuda(*program_, Output::assembly)) {}

  void load(Device device) const override {
    auto &context = static_cast<CudaContext &>(device.memory());
    const CudaContext::Current current(context);
    module_on(context);
  }

  std::vector<std::int64_t> run(const Launch &launch) const override {
    auto &context = static_cast<CudaContext &>(launch.device.memory());
    const CudaContext::Current current(context);
    const std::shared_ptr<const Module> module = module_on(context);
    const std::lock_guard lock(context.mutex);
    CudaRunner runner(context, program_, module, launch.words);
    std::vector<std::int64_t> result = run_schedule(*program_, launch.words, runner);
    if (launch.waits || runner.has_failed())
      context.finish_launch(launch.uses_device_arrays);
    return result;
  }

  std::string text(Output output) const override {
    return output == Output::assembly ? ptx_ : generate_for_cuda(*program_, output);
  }

private:
  std::shared_ptr<const Module> module_on(CudaContext &context) const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Module> &module = modules_[&context];
    if (!module)
      module = std::make_shared<Module>(context, ptx_, static_cast<int>(program_->schedule.tasks.size()));
    return module;
  }

  std::shared_ptr<const Program> program_;
  std::string ptx_;
  mutable std::mutex mutex_;
  mutable std::map<const CudaContext *, std::shared_ptr<const Module>> modules_;
};

} // namespace

std::shared_ptr<const Executable> compile_for_cuda(std::shared_ptr<const Program> program) {
  return std::make_shared<CudaExecutable>(std::move(program));
}

} // namespace ravel::jit
