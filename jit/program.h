#pragma once

// A specialized kernel as both targets and the host see it, and the words through which they talk.

#include "kernels-ir/analysis/schedule.h"

#include <ravel/device.h>
#include <ravel/options.h>

namespace ravel::jit {

using namespace ir;

/// The first failed check of a launch. Generated code claims it by a compare-and-swap on `check`.
struct Failure {
  static constexpr std::int64_t interrupted = -1; ///< in place of a check

  std::int64_t check = 0; ///< the operation's id plus 1; 0 while nothing has failed
  std::int64_t value = 0; ///< its operands
  std::int64_t limit = 0;
};

/// Every task gets one array of words: these, then the indices of the host's loops, then the inputs.
enum HeaderWord : std::uint8_t {
  failure_word,
  frame_word,
  partials_word,
  interrupt_word, ///< the address of `Options::interrupt`, on the CPU
  alone_word,     ///< whether one thread of the CPU runs all of this task
  count_word,     ///< units of work for a parallel task, or partial results for a combining one
  header_words,
};

/// A unit of work is one vector of iterations along the loop's last axis.
struct LoopShape {
  int width = 1;
  int partial_words = 0;
  bool ordered = false;       ///< a reduction needs its elements in order
  std::optional<double> cost; ///< of one iteration, if that is known
  double atomic_share = 0;    ///< of the time that it takes on several threads
  std::vector<Id> obstacles;  ///< to vectors, as `choose_width` found them
  // Of the blocks of a grid on a GPU.
  int most_threads = 0; ///< 0 if their number is chosen,
  int chosen_size = -1; ///< and then this is its input
};

struct Program {
  Program(Function specialized, std::vector<Type> argument_types, Target for_target, const Options &with);
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;

  const Function function;
  const std::vector<Type> types;
  const Target target;
  const Options options;
  const Schedule schedule;
  std::map<Id, LoopShape> loops; ///< of every parallel loop

  int first_input() const { return header_words + schedule.loop_depth; }
  int word_count() const { return first_input() + static_cast<int>(function.inputs.size()); }
  /// The one wording of a failure, for both targets.
  Error explain(const Failure &failure) const;
};

std::string task_name(int task);

/// Whether `Options::interrupt` asks to stop.
inline bool is_interrupted(const Options &options) {
  return options.interrupt && options.interrupt->load(std::memory_order_relaxed);
}

Error interruption(const std::string &kernel);

/// An error of that kernel, with the names and types of the arguments that the diagnostics are about.
Error attribute(std::vector<Diagnostic> diagnostics, const std::string &kernel, std::span<const std::string> parameters,
                std::span<const Type> types);

/// The size of a vector register, which is 0 on a GPU.
int register_bytes(Target target);

} // namespace ravel::jit
