// What can be learnt of GPU code without a GPU: see docs/gpu-performance.md.

#include "bench/gpu/cases.h"
#include "bench/gpu/driver.h"
#include "bench/gpu/ptxas.h"
#include "bench/gpu/target.h"
#include "bench/harness/nvrtc.h"

#include <ravel/inspect.h>

#include <fmt/ranges.h>

#include <array>
#include <cmath>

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

void judge_counts(std::span<const Row> rows) {
  using enum Target::Bound;
  Target local("Bytes of spills or local memory", at_most, 0);
  Target occupancy("Occupancy over nvcc's, on the worst architecture", at_least, 1);
  Target instructions("Instructions over nvcc's, on regular data", at_most, 1.1);
  Target sectors("Sectors over nvcc's, on regular data", at_most, 1.1);
  Target structs("Sectors over nvcc's, on push-aos", at_most, 0.5);
  Target longest("Longest thread over a thread per row's, on spmv", at_most, 0.1);
  for (const auto &[entry, ours, peer, compiling] : rows) {
    if (!peer)
      continue;
    double bytes = 0, share = INFINITY;
    for (std::size_t i = 0; i < architectures.size(); ++i) {
      const Resources &own = ours.resources.at(i);
      bytes = std::max<double>({bytes, 1.0 * own.spilled_bytes, 1.0 * own.local_bytes});
      share = std::min(share, 1.0 * own.occupancy / peer->resources.at(i).occupancy);
    }
    local.add(entry->name, bytes);
    occupancy.add(entry->name, share);
    if (entry->is_regular()) {
      instructions.add(entry->name, ours.instructions / peer->instructions);
      sectors.add(entry->name, ours.sectors / peer->sectors);
    }
    if (entry->name == "push-aos")
      structs.add(entry->name, ours.sectors / peer->sectors);
    if (entry->name == "spmv")
      longest.add(entry->name, ours.longest_thread / peer->longest_thread);
  }
  for (const Target *target : {&local, &occupancy, &instructions, &sectors, &structs, &longest})
    target->print();
}

void judge_compiling(std::span<const Row> rows, const char *figure, double least, double CompileTimes::*ours,
                     double CompileTimes::*peer) {
  double logarithms = 0, timed = 0;
  for (const Row &row : rows)
    if (row.compiling) {
      logarithms += std::log((*row.compiling).*peer / (*row.compiling).*ours);
      ++timed;
    }
  Target target(figure, Target::Bound::at_least, least);
  if (timed > 0)
    target.add("geometric mean", std::exp(logarithms / timed));
  target.print();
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
  fmt::print("\n");
  judge_counts(rows);
  judge_compiling(rows, "Speed to PTX over NVRTC's", 10, &CompileTimes::to_ptx, &CompileTimes::peer_to_ptx);
  judge_compiling(rows, "The same with cold processor caches", 10, &CompileTimes::cold_to_ptx,
                  &CompileTimes::peer_cold_to_ptx);
  judge_compiling(rows, "Speed to a cubin over NVRTC's", 2, &CompileTimes::to_cubin, &CompileTimes::peer_to_cubin);
}

const Group group("gpu-counts", "registers, instructions, sectors and compile time beside nvcc's, with no GPU", run);

} // namespace
} // namespace bench
