// What can be learnt of GPU code without a GPU: see docs/gpu-performance.md.

#include "bench/gpu/cases.h"
#include "bench/gpu/driver.h"
#include "bench/gpu/ptxas.h"
#include "bench/harness/nvrtc.h"

#include <ravel/inspect.h>

#include <fmt/ranges.h>

#include <array>

namespace bench {
namespace {

constexpr std::array architectures{80, 90, 120};
constexpr double most_excess = 1.1;

struct Counts {
  double instructions = 0, sectors = 0, longest_thread = 0;
  std::vector<Resources> resources{};
};

struct CompileTimes {
  double to_ptx, peer_to_ptx, to_cubin, peer_to_cubin;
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
  // As in the other groups, no side is timed just after another has emptied the processor's caches.
  for (ravel::TimedAction &action : actions)
    action.prepare = action.run;
  const std::vector<ravel::Timing> times = ravel::time_in_turns(actions, {.seconds = seconds});
  return {times[0].median, times[1].median, times[2].median, times[3].median};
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

/// Says which rows miss a target. `miss` gives the figure of one that does, and otherwise nothing.
void judge(std::span<const Row> rows, const char *target, const std::function<std::string(const Row &)> &miss) {
  std::vector<std::string> missed;
  for (const Row &row : rows)
    if (const std::string figure = row.peer ? miss(row) : ""; !figure.empty())
      missed.push_back(fmt::format("{} ({})", row.entry->name, figure));
  fmt::print("{}: {}{}\n", target, missed.empty() ? "met" : "MISSED by ", fmt::join(missed, ", "));
}

void summarize(std::span<const Row> rows) {
  judge(rows, "No spill or local memory", [](const Row &row) {
    const int bytes = std::ranges::max(row.ours.resources, {}, &Resources::local_bytes).local_bytes;
    return bytes > 0 ? fmt::format("{} bytes", bytes) : "";
  });
  judge(rows, "Occupancy no lower than nvcc's", [](const Row &row) {
    std::vector<int> lower;
    for (std::size_t i = 0; i < architectures.size(); ++i)
      if (row.ours.resources[i].occupancy < row.peer->resources[i].occupancy)
        lower.push_back(architectures[i]);
    return lower.empty() ? "" : fmt::format("sm_{}", fmt::join(lower, ", sm_"));
  });
  for (const auto &[target, count] : {std::pair("Instructions within 1.1x on regular data", &Counts::instructions),
                                      std::pair("Sectors within 1.1x on regular data", &Counts::sectors)})
    judge(rows, target, [count = count](const Row &row) {
      const double ratio = row.ours.*count / (*row.peer).*count;
      return row.entry->data == GpuCase::Data::regular && ratio > most_excess ? fmt::format("{:.2f}x", ratio) : "";
    });

  double log_ptx = 0, log_cubin = 0, timed = 0;
  for (const Row &row : rows) {
    if (row.peer && row.entry->name == "push-aos")
      fmt::print("Sectors of push-aos: {:.2f}x nvcc's; the target is 0.5x\n", row.ours.sectors / row.peer->sectors);
    if (row.peer && row.entry->name == "spmv")
      fmt::print("Longest thread of spmv: {:.3f}x a thread per row's; the target is 0.1x\n",
                 row.ours.longest_thread / row.peer->longest_thread);
    if (row.compiling) {
      log_ptx += std::log(row.compiling->peer_to_ptx / row.compiling->to_ptx);
      log_cubin += std::log(row.compiling->peer_to_cubin / row.compiling->to_cubin);
      ++timed;
    }
  }
  if (timed > 0)
    fmt::print("Compiling against NVRTC, geometric mean: {:.1f}x as fast to PTX and {:.1f}x to a cubin; the targets "
               "are 10x and 2x\n",
               std::exp(log_ptx / timed), std::exp(log_cubin / timed));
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
