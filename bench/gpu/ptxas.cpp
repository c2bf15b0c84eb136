#include "bench/gpu/ptxas.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <regex>

namespace bench {
namespace {

std::string output_of(const std::string &command) {
  FILE *pipe = popen((command + " 2>&1").c_str(), "r"); // NOLINT(bugprone-command-processor)
  if (!pipe)
    throw fmt::system_error(errno, "cannot start {}", command);
  std::string text;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;)
    text += static_cast<char>(c);
  if (pclose(pipe) != 0)
    throw std::runtime_error(fmt::format("{} failed: {}", command, text));
  return text;
}

/// The largest number that stands before `words`.
int most(const std::string &report, const std::string &words) {
  const std::regex pattern("([0-9]+) " + words);
  int found = 0;
  for (auto match = std::sregex_iterator(report.begin(), report.end(), pattern); match != std::sregex_iterator();
       ++match)
    found = std::max(found, std::stoi((*match)[1]));
  return found;
}

int occupancy(int sm, int registers, int shared_bytes) {
  constexpr int block_warps = 8, schedulers = 4, lane_registers = 512, register_step = 8, reserved_bytes = 1024;
  const int most_warps = sm == 120 ? 48 : 64;
  const int shared_kib = sm == 80 ? 164 : sm == 90 ? 228 : 100;
  const int taken = std::max((registers + register_step - 1) / register_step, 1) * register_step;
  const int blocks = std::min({most_warps / block_warps, lane_registers / taken * schedulers / block_warps,
                               shared_kib * 1024 / (shared_bytes + reserved_bytes)});
  return 100 * blocks * block_warps / most_warps;
}

} // namespace

Resources assemble(const std::vector<std::filesystem::path> &files, const std::vector<std::string> &entries, int sm) {
  std::string report;
  for (const std::filesystem::path &file : files)
    report += output_of(fmt::format("PATH=$PATH:/usr/local/cuda/bin ptxas -v -arch=sm_{} {}{} -o /dev/null {:?}", sm,
                                    entries.empty() ? "" : "-e ", fmt::join(entries, ","), file.string()));
  const int registers = most(report, "registers");
  return {registers, most(report, "bytes spill stores"), most(report, "bytes stack frame"),
          occupancy(sm, registers, most(report, "bytes smem"))};
}

} // namespace bench
