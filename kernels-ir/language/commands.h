#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace ravel::language {

struct Command {
  enum class Takes : std::uint8_t { nothing, words, expression, call };
  std::string_view name;
  Takes takes;
  std::string_view operand;
  std::string_view help;
  std::string_view flag{};
};

inline constexpr Command commands[] = {
    {"type", Command::Takes::expression, "X", "the type of a value"},
    {"layout", Command::Takes::expression, "X",
     "where each leaf lives: buffer, offset, stride, padding, cache-line use"},
    {"check", Command::Takes::call, "CALL", "validates a kernel call without running it"},
    {"ir", Command::Takes::call, "CALL", "Ravel's IR; with --leaf, after layouts are applied", "leaf"},
    {"llvm", Command::Takes::call, "CALL", "the LLVM IR for the current device"},
    {"asm", Command::Takes::call, "CALL", "this processor's assembly"},
    {"ptx", Command::Takes::call, "CALL", "the PTX, with or without a GPU"},
    {"explain", Command::Takes::call, "CALL",
     "what was baked in, how each access runs, which checks remain, what is slow"},
    {"time", Command::Takes::call, "CALL", "runs the call once and times each phase"},
    {"bench", Command::Takes::call, "CALL", "times it repeatedly, on copies of the data"},
    {"sweep", Command::Takes::call, "CALL", "times it across layouts and constants, as a chart; with --json, as JSON",
     "json"},
    {"device", Command::Takes::words, "[NAME]", "shows the device, or chooses auto, cpu, cuda or cuda:N"},
    {"load", Command::Takes::words, "FILE", "runs a script"},
    {"vars", Command::Takes::nothing, "", "lists the variables and definitions"},
    {"help", Command::Takes::nothing, "", "shows this"},
    {"quit", Command::Takes::nothing, "", "ends the session or the script"},
};

/// Null if there is none of that name.
inline const Command *find_command(std::string_view name) {
  const Command *found = std::ranges::find(commands, name, &Command::name);
  return found == std::end(commands) ? nullptr : found;
}

} // namespace ravel::language
