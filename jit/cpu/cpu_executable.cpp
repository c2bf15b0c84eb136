#include "jit/cpu/cpu.h"
#include "jit/cpu/loader.h"
#include "jit/cpu/sharing.h"
#include "jit/cpu/threads.h"
#include "lib/diagnostics.h"
#include "lib/memory.h"

#include <llvm/ADT/SmallVector.h>

#include <atomic>
#include <chrono>

namespace ravel {
namespace jit {
namespace {

constexpr double nanoseconds_per_piece = 4'000;
constexpr double nanoseconds_per_instruction = 0.15;
/// An atomic takes about this many times as long while other cores use its cache line.
constexpr double contention = 4;
constexpr std::int64_t most_partials = 256;

using TaskFunction = void (*)(const std::int64_t *words, std::int64_t first, std::int64_t last, std::int64_t partial);

/// What the earlier runs of a loop have shown.
struct History {
  /// Nanoseconds per unit, for a loop whose cost depends on the data. Until it has run, it may be heavy however few
  /// its iterations are.
  std::atomic<double> unit_time = nanoseconds_worth_threads;
  SharingTrials trials;
};

class CpuExecutable final : public Executable {
public:
  CpuExecutable(std::shared_ptr<const Program> program, const std::string &object)
      : program_(std::move(program)), histories_(program_->schedule.tasks.size()) {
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
  History &history(int task) const { return histories_[task]; }

private:
  std::shared_ptr<const Program> program_;
  LoadedObject code_;
  mutable std::vector<History> histories_;
};

class CpuRunner final : public TaskRunner {
public:
  CpuRunner(const CpuExecutable &code, const Launch &launch)
      : code_(code), words_(launch.words), wanted_threads_(launch.device.threads()),
        frame_(code.program().schedule.frame_slots.size()) {
    words_[failure_word] = address_of(&failure);
    words_[frame_word] = address_of(frame_.data());
    words_[interrupt_word] = address_of(code.program().options.interrupt);
  }

  void run_serial(int task) override { code_.task(task)(words_.data(), 0, 0, 0); }

  void run_parallel(int task, const LoopShape &shape, std::int64_t units) override {
    History &history = code_.history(task);
    const double unit_time = shape.cost ? std::max(*shape.cost, 1.0) * nanoseconds_per_instruction
                                        : history.unit_time.load(std::memory_order_relaxed);
    const double time = unit_time * static_cast<double>(units);
    SharingTrials::Turn turn{units > 1 && wanted_threads_ != 1 && time >= nanoseconds_worth_a_trial, false};
    if (turn.shares && time < nanoseconds_worth_threads)
      turn = history.trials.next();
    threads_used_ = turn.shares ? available_threads(wanted_threads_) : 1;
    // One thread needs no atomics.
    if (const double rest = 1 - shape.atomic_share; rest * threads_used_ < rest + contention * shape.atomic_share)
      threads_used_ = 1;
    words_[alone_word] = threads_used_ == 1 ? 1 : 0;
    if (shape.cost && !turn.is_timed)
      return run_pieces(task, shape, units, unit_time);

    const auto start = std::chrono::steady_clock::now();
    run_pieces(task, shape, units, unit_time);
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    const double per_unit = std::max(taken.count() / static_cast<double>(units), nanoseconds_per_instruction);
    history.unit_time.store(per_unit * threads_used_, std::memory_order_relaxed);
    if (turn.is_timed)
      history.trials.record(turn, per_unit);
  }

  std::span<const std::int64_t> frame() override { return frame_; }
  bool has_failed() const override {
    return std::atomic_ref(const_cast<std::int64_t &>(failure.check)).load(std::memory_order_relaxed) != 0;
  }

  Failure failure;

private:
  void run_pieces(int task, const LoopShape &shape, std::int64_t units, double unit_time) {
    const auto grain = static_cast<std::int64_t>(nanoseconds_per_piece / unit_time) + 1;
    const TaskFunction function = code_.task(task);
    if (shape.partial_words == 0)
      return spread(units, std::min(grain, units / 2 + 1),
                    [&](std::int64_t first, std::int64_t last) { function(words_.data(), first, last, 0); });

    // The pieces of a reduction depend on neither threads nor timing, so its result repeats bit for bit.
    const std::int64_t piece = std::max(divide_up(units, most_partials), shape.cost ? grain : 1);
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
  Words words_;
  int wanted_threads_;
  int threads_used_ = 1;
  llvm::SmallVector<std::int64_t, 64> frame_;
  llvm::SmallVector<std::int64_t, 64> partials_;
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
