#include "jit/launch/print_log.h"

#include "jit/launch/result.h"
#include "lib/diagnostics.h"
#include "lib/memory.h"

#include <fmt/format.h>

namespace ravel::jit {
namespace {

/// The log has the number of words that the kernel asked for, then for each line the position of its `PrintedLine`
/// and its leaves.
void deliver(const Program &program, const Device &device, std::int64_t log) {
  std::int64_t asked = 0;
  device.stream().download(&asked, log, sizeof asked);
  std::vector<std::int64_t> words(std::min(asked, log_words));
  device.stream().download(words.data(), log + 8, 8 * words.size());
  // Past the last line that fitted, nothing was written. No line is longer than this, so one that starts earlier did.
  std::int64_t longest = 0;
  for (const PrintedLine &line : program.function.printed)
    longest = std::max(longest, 1 + leaf_count(Type::tuple(line.types)));
  const std::int64_t end = asked <= log_words ? asked : log_words - longest + 1;

  for (std::int64_t next = 0; next < end;) {
    const PrintedLine &line = program.function.printed[words[next++]];
    std::string text = line.texts.front();
    for (std::size_t i = 0; i < line.types.size(); ++i) {
      text += json_of(line.types[i], std::span(words).subspan(next)) + line.texts[i + 1];
      next += leaf_count(line.types[i]);
    }
    if (program.options.print)
      program.options.print(text);
    else
      fmt::print("{}\n", text);
  }
  if (asked > log_words)
    warn(fmt::format("kernel '{}' printed more than {} values in one launch, and the rest is not shown",
                     program.function.name, log_words));
}

} // namespace

std::vector<std::int64_t> run_and_print(const Program &program, const Executable &executable, const Launch &launch) {
  const std::shared_ptr<void> memory = launch.device.stream().allocate(8 * (1 + log_words));
  const std::int64_t log = address_of(memory.get());
  launch.device.stream().zero(log, 8);
  const std::vector<Input> &inputs = program.function.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].source == Input::Source::log)
      launch.words[program.first_input() + i] = log;
  std::vector<std::int64_t> result;
  try {
    result = executable.run(launch);
  } catch (const Error &) {
    deliver(program, launch.device, log);
    throw;
  }
  deliver(program, launch.device, log);
  return result;
}

} // namespace ravel::jit
