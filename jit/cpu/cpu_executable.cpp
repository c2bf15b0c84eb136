#include "jit/cpu/cpu.h"
#include "jit/cpu/loader.h"
#include "jit/cpu/threads.h"
#include "lib/diagnostics.h"
#include "lib/memory.h"
#include "lib/scratch.h"

#include <atomic>
#include <chrono>

namespace ravel {
namespace jit {
namespace {

/// Of a unit of a loop that has never run, which may be heavy however few its iterations are.
constexpr double nanoseconds_assumed = 30'000;
constexpr double nanoseconds_per_piece = 4'000;
constexpr double nanoseconds_per_instruction = 0.15;
constexpr std::int64_t most_partials = 256;

using TaskFunction = void (*)(const std::int64_t *words, std::int64_t first, std::int64_t last, std::int64_t partial);

class CpuExecutable final : public Executable {
public:
  CpuExecutable(std::shared_ptr<const Program> program, const std::string &object)
      : program_(std::move(program)), measured_(program_->schedule.tasks.size()) {
    std::vector<std::string> names(program_->schedule.tasks.size());
    for (int task = 0; task < std::ssize(names); ++task)
      names[task] = task_name(task);
    if (!names.empty())
      code_ = load_object(object, names);
  }

  std::vector<std::int64_t> run(const Launch &launch) const override;
  std::string text(Output output) const override { return generate_for_cpu(*program_, output); }

  const Program &program() const { return *program_; }
  TaskFunction task(int number) const { return reinterpret_cast<TaskFunction>(code_.addresses[number]); }
  /// Nanoseconds per unit when the task last ran, for loops whose cost depends on the data; 0 before that.
  std::atomic<float> &measured(int task) const { return measured_[task]; }

private:
  std::shared_ptr<const Program> program_;
  LoadedObject code_;
  mutable std::vector<std::atomic<float>> measured_;
};

class CpuRunner final : public TaskRunner {
public:
  CpuRunner(const CpuExecutable &code, const Launch &launch)
      : code_(code), words_(launch.words), wanted_threads_(launch.device.threads()),
        frame_(code.program().schedule.frame_slots.size(), &scratch_) {
    words_[failure_word] = address_of(&failure);
    words_[frame_word] = address_of(frame_.data());
    words_[interrupt_word] = address_of(code.program().options.interrupt);
  }

  void run_serial(int task) override { code_.task(task)(words_.data(), 0, 0, 0); }

  void run_parallel(int task, const LoopShape &shape, std::int64_t units) override {
    if (shape.cost)
      return run_pieces(task, shape, units, std::max(*shape.cost, 1.0) * nanoseconds_per_instruction, true);

    const double last_time = code_.measured(task).load(std::memory_order_relaxed);
    const auto start = std::chrono::steady_clock::now();
    run_pieces(task, shape, units, last_time > 0 ? last_time : nanoseconds_assumed, false);
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    code_.measured(task).store(static_cast<float>(taken.count() * threads_used_ / static_cast<double>(units)),
                               std::memory_order_relaxed);
  }

  std::span<const std::int64_t> frame() override { return frame_; }
  bool has_failed() const override {
    return std::atomic_ref(const_cast<std::int64_t &>(failure.check)).load(std::memory_order_relaxed) != 0;
  }

  Failure failure;

private:
  void run_pieces(int task, const LoopShape &shape, std::int64_t units, double unit_time, bool time_is_static) {
    const double time = unit_time * static_cast<double>(units);
    threads_used_ = units > 1 && time >= nanoseconds_worth_sharing ? threads_worth_using(wanted_threads_, time) : 1;
    const auto grain = static_cast<std::int64_t>(nanoseconds_per_piece / unit_time) + 1;
    const TaskFunction function = code_.task(task);
    if (shape.partial_words == 0)
      return spread(units, std::min(grain, units / 2 + 1),
                    [&](std::int64_t first, std::int64_t last) { function(words_.data(), first, last, 0); });

    // The pieces of a reduction depend on neither threads nor timing, so its result repeats bit for bit.
    const std::int64_t piece = std::max(divide_up(units, most_partials), time_is_static ? grain : 1);
    const std::int64_t pieces = divide_up(units, piece);
    partials_.resize(pieces * shape.partial_words);
    words_[partials_word] = address_of(partials_.data());
    spread(pieces, 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t number = first; number < last; ++number)
        function(words_.data(), number * piece, std::min(units, (number + 1) * piece), number);
    });
    if (!has_failed())
      code_.task(task + 1)(words_.data(), 0, pieces, 0);
  }

  template <class Run> void spread(std::int64_t count, std::int64_t grain, const Run &run) const {
    if (threads_used_ == 1)
      return run(0, count);
    run_on_threads(threads_used_, count, grain, [&](std::int64_t first, std::int64_t last) {
      if (!has_failed())
        run(first, last);
    });
  }

  const CpuExecutable &code_;
  Words &words_;
  int wanted_threads_;
  int threads_used_ = 1;
  Scratch<1024> scratch_;
  Words frame_;
  Words partials_{&scratch_};
};

std::vector<std::int64_t> CpuExecutable::run(const Launch &launch) const {
  CpuRunner runner(*this, launch);
  std::vector<std::int64_t> result = run_schedule(*program_, launch.words, runner);
  if (runner.has_failed())
    throw program_->explain(runner.failure);
  return result;
}

} // namespace

std::shared_ptr<const Executable> cpu_executable(std::shared_ptr<const Program> program, const std::string &object) {
  return std::make_shared<CpuExecutable>(std::move(program), object);
}

} // namespace jit

Device cpu(CpuOptions options) {
  if (options.threads < 0)
    detail::fail(Fault::no_device, "a CPU device cannot have " + std::to_string(options.threads) + " threads",
                 "0 means all of them");
  const Target target = Target::cpu(options.isa);
  if (options.isa != Isa::native && jit::register_bytes(target) > jit::register_bytes(Target::cpu()))
    detail::fail(Fault::no_device,
                 std::string("this processor has no ") + (options.isa == Isa::avx512 ? "AVX-512" : "AVX2"),
                 "Kernel::specialize can still show the code for it");
  return {detail::host_memory(), target, options.threads};
}

} // namespace ravel
