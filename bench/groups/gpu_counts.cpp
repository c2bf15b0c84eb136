// What can be learnt of GPU code without a GPU: see docs/gpu-performance.md.

#include "bench/gpu/cases.h"
#include "bench/gpu/driver.h"
#include "bench/gpu/ptxas.h"
#include "bench/harness/nvrtc.h"

#include <ravel/inspect.h>

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <map>
#include <ranges>

namespace bench {
namespace {

constexpr std::array architectures{80, 90, 120};

struct Counts {
  double instructions = 0, sectors = 0, longest_thread = 0;
  std::vector<Resources> resources{};
};

struct CompileTimes {
  double to_ptx, peer_to_ptx, to_cubin, peer_to_cubin;
  double cold_to_ptx, peer_cold_to_ptx; ///< straight after the other side has run
};

struct Row {
  const GpuCase *entry;
  Counts ours;
  std::optional<Counts> peer{};
  std::optional<CompileTimes> compiling{};
};

double counter(const char *name) {
  return static_cast<double>(reinterpret_cast<long long (*)(const char *)>(driver_function("ptxsim_counter"))(name));
}

Counts count(const ravel::Device &gpu, const Contender &contender, double items) {
  const auto now = [&] {
    gpu.wait();
    return Counts{counter("instructions"), counter("sectors"), counter("longest_threads")};
  };
  const Counts before = now();
  call_driver("ptxsim_set_option", "count_sectors", 1LL);
  contender.run();
  call_driver("ptxsim_set_option", "count_sectors", 0LL);
  const Counts after = now();
  return {(after.instructions - before.instructions) / items, (after.sectors - before.sectors) / items,
          after.longest_thread - before.longest_thread};
}

/// The simulator keeps the PTX that is loaded meanwhile. An algorithm may use kernels that an earlier case loaded.
Counts count_ours(const ravel::Device &gpu, const GpuContest &contest, const std::filesystem::path &folder) {
  create_directories(folder);
  setenv("PTXSIM_DUMP_DIR", folder.c_str(), 1);
  Counts counts = count(gpu, contest.contenders[0], contest.items);
  unsetenv("PTXSIM_DUMP_DIR");
  const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  for (const int sm : architectures)
    if (!files.empty())
      counts.resources.push_back(assemble(files, {}, sm));
  return counts;
}

Counts count_peer(const ravel::Device &gpu, const GpuContest &contest) {
  const CudaPeer &peer = contest.workload->cuda.front();
  std::vector<std::string> entries;
  entries.reserve(peer.launches.size());
  for (const CudaLaunch &launch : peer.launches)
    entries.push_back(launch.entry);
  Counts counts = count(gpu, contest.contenders[1], contest.items);
  for (const int sm : architectures)
    counts.resources.push_back(assemble({peer_file(peer.file + ".ptx")}, entries, sm));
  return counts;
}

CompileTimes time_compiling(const Nvrtc &nvrtc, const Workload &workload, double seconds) {
  const auto ptx = [&] {
    const ravel::Kernel kernel = workload.kernel().with({.disk_cache = false});
    return kernel.specialize_for(ravel::Target::cuda(90), workload.arguments).text(ravel::Stage::ptx);
  };
  const std::string source = contents_of(peer_file(workload.cuda.front().file + ".cu"));
  std::vector<ravel::TimedAction> actions{{ptx},
                                          {[&] { nvrtc.to_ptx(source.c_str()); }},
                                          {[&] { nvrtc.assemble(ptx()); }},
                                          {[&] { nvrtc.to_cubin(source.c_str()); }}};
  const std::vector<ravel::Timing> cold = ravel::time_in_turns({actions[0], actions[1]}, {.seconds = seconds / 4});
  // As in the other groups, no side is timed just after another has emptied the processor's caches.
  for (ravel::TimedAction &action : actions)
    action.prepare = action.run;
  const std::vector<ravel::Timing> times = ravel::time_in_turns(actions, {.seconds = seconds});
  return {times[0].median, times[1].median, times[2].median, times[3].median, cold[0].median, cold[1].median};
}

std::string resources_text(const Counts &counts) {
  if (counts.resources.empty())
    return "as above";
  std::vector<int> registers, spilled, local, occupancy;
  for (const Resources &each : counts.resources) {
    registers.push_back(each.registers);
    spilled.push_back(each.spilled_bytes);
    local.push_back(each.local_bytes);
    occupancy.push_back(each.occupancy);
  }
  return fmt::format("{:>3}   {:>3}   {:>3}   {:>3}", fmt::join(registers, " "), fmt::join(spilled, " "),
                     fmt::join(local, " "), fmt::join(occupancy, " "));
}

void print(const Row &row) {
  const auto line = [](std::string_view name, const char *who, const Counts &counts) {
    fmt::print("{:<20}{:<6}{:>9.1f}{:>9.3f}{:>9.0f}   {}", name, who, counts.instructions, counts.sectors,
               counts.longest_thread, resources_text(counts));
  };
  const auto end_with = [&](double CompileTimes::*ptx, double CompileTimes::*cubin) {
    if (row.compiling)
      fmt::print("{:>8.1f}{:>8.1f}", 1e3 * (*row.compiling).*ptx, 1e3 * (*row.compiling).*cubin);
    fmt::print("\n");
  };
  line(row.entry->name, "Ravel", row.ours);
  end_with(&CompileTimes::to_ptx, &CompileTimes::to_cubin);
  if (row.peer) {
    line("", "nvcc", *row.peer);
    end_with(&CompileTimes::peer_to_ptx, &CompileTimes::peer_to_cubin);
  }
  std::fflush(stdout);
}

/// Prints whether each target is met.
class Verdicts {
public:
  explicit Verdicts(std::span<const Row> rows) : rows_(rows) {}

  /// `figure` gives nothing for a row that the target is not about. The worst is shown, or all that miss.
  void at_most(const char *target, double limit, const std::function<std::optional<double>(const Row &)> &figure) {
    std::multimap<double, std::string, std::greater<>> figures;
    for (const Row &row : rows_)
      if (const std::optional<double> found = row.peer ? figure(row) : std::nullopt)
        figures.emplace(*found, fmt::format("{:.3g} on {}", *found, row.entry->name));
    if (figures.empty())
      return say(target, std::nullopt, "");
    const bool is_met = figures.begin()->first <= limit;
    const std::ranges::subrange shown(figures.begin(),
                                      is_met ? std::next(figures.begin()) : figures.lower_bound(limit));
    std::vector<std::string> texts;
    for (const auto &[value, text] : shown)
      texts.push_back(text);
    say(target, is_met, fmt::format("{}", fmt::join(texts, ", ")));
  }

  /// In the geometric mean.
  void faster(const char *target, double least, double CompileTimes::*ours, double CompileTimes::*peer) {
    double logarithms = 0, timed = 0;
    for (const Row &row : rows_)
      if (row.compiling) {
        logarithms += std::log((*row.compiling).*peer / (*row.compiling).*ours);
        ++timed;
      }
    const double ratio = std::exp(logarithms / std::max(timed, 1.0));
    timed > 0 ? say(target, ratio >= least, fmt::format("{:.2f}", ratio)) : say(target, std::nullopt, "");
  }

private:
  static void say(const char *target, std::optional<bool> is_met, const std::string &figures) {
    fmt::print("{:<9}{:<72}{}\n", !is_met ? "not run" : *is_met ? "met" : "MISSED", target, figures);
  }

  std::span<const Row> rows_;
};

void summarize(std::span<const Row> rows) {
  fmt::print("\n");
  Verdicts verdicts(rows);
  verdicts.at_most("No bytes of spills or local memory", 0, [](const Row &row) {
    int bytes = 0;
    for (const Resources &each : row.ours.resources)
      bytes = std::max({bytes, each.spilled_bytes, each.local_bytes});
    return bytes;
  });
  verdicts.at_most("Occupancy: nvcc's at most 1x Ravel's, on each architecture", 1, [](const Row &row) {
    double worst = 0;
    for (std::size_t i = 0; i < architectures.size(); ++i)
      worst = std::max(worst, 1.0 * row.peer->resources.at(i).occupancy / row.ours.resources.at(i).occupancy);
    return worst;
  });
  const auto ratio = [](double Counts::*count, std::string_view only = {}) {
    return [=](const Row &row) {
      const bool applies = only.empty() ? row.entry->data == GpuCase::Data::regular : row.entry->name == only;
      return applies ? std::optional(row.ours.*count / (*row.peer).*count) : std::nullopt;
    };
  };
  verdicts.at_most("Instructions on regular data: at most 1.1x nvcc's", 1.1, ratio(&Counts::instructions));
  verdicts.at_most("Sectors on regular data: at most 1.1x nvcc's", 1.1, ratio(&Counts::sectors));
  verdicts.at_most("Sectors of push-aos: at most 0.5x nvcc's", 0.5, ratio(&Counts::sectors, "push-aos"));
  verdicts.at_most("Longest thread of spmv: at most 0.1x a thread per row's", 0.1,
                   ratio(&Counts::longest_thread, "spmv"));
  verdicts.faster("Compiling to PTX: at least 10x as fast as NVRTC", 10, &CompileTimes::to_ptx,
                  &CompileTimes::peer_to_ptx);
  verdicts.faster("The same with cold processor caches", 10, &CompileTimes::cold_to_ptx,
                  &CompileTimes::peer_cold_to_ptx);
  verdicts.faster("Compiling to a cubin: at least 2x as fast as NVRTC", 2, &CompileTimes::to_cubin,
                  &CompileTimes::peer_to_cubin);
}

void run(Bench &bench) {
  if (!is_simulator() || !exists(peer_file("push_aos.ptx")))
    return fmt::print("skipped, since it needs the simulator and nvcc's kernels; scripts/gpu-counts sees to both\n");
  const ravel::Device gpu = open_gpu();
  const std::optional<Nvrtc> nvrtc = bench.times() ? Nvrtc::open() : std::nullopt;
  fmt::print("Counts, not speeds. Those of ptxas are for sm_{}.\n", fmt::join(architectures, ", sm_"));
  fmt::print("{:26}{:>18}{:>9}{:>14}{:>14}{:>14}{:>14}{:>16}\n", "", "for each item", "longest", "", "spilled", "local",
             "occupancy", "ms to");
  fmt::print("{:26}{:>9}{:>9}{:>9}{:>14}{:>14}{:>14}{:>14}{:>8}{:>8}\n", "", "instr.", "sectors", "thread", "registers",
             "bytes", "bytes", "%", "PTX", "cubin");
  const std::vector<GpuCase> cases = gpu_cases();
  std::vector<Row> rows;
  for (const GpuCase &entry : cases) {
    if (!bench.wants(entry.name))
      continue;
    const GpuContest contest = entry.make(gpu, entry.reduced_size);
    Row &row = rows.emplace_back(Row{&entry, count_ours(gpu, contest, bench.settings.scratch / entry.name)});
    if (contest.workload)
      row.peer = count_peer(gpu, contest);
    for (const Contender &contender : contest.contenders)
      if (contender.check && !contender.check())
        throw std::runtime_error(fmt::format("{} has a wrong result in {}", contender.name, entry.name));
    if (contest.workload && entry.times_compiling && nvrtc)
      row.compiling = time_compiling(*nvrtc, *contest.workload, bench.settings.seconds);
    print(row);
  }
  summarize(rows);
}

const Group group("gpu-counts", "registers, instructions, sectors and compile time beside nvcc's, with no GPU", run);

} // namespace
} // namespace bench
