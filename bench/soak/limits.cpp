// Input that is past a stated limit, or that lies about its size. Each case runs in a child with little time and
// memory.

#include "bench/soak/soak.h"
#include "unittests/support/process_memory.h"

#include <ravel/files.h>
#include <ravel/language.h>
#include <ravel/ravel.h>
#include <ravel/session.h>

#include <fmt/format.h>

#include <fstream>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace bench::soak {
namespace {

using namespace ravel;
using namespace std::string_literals;

constexpr rlim_t most_seconds = 10;
constexpr rlim_t most_added_megabytes = 1024;

/// Whether `attempt` throws an error that has `reason` in it.
bool is_refused(const std::function<void()> &attempt, std::string_view reason) try {
  attempt();
  return false;
} catch (const std::exception &error) {
  const bool is_expected = std::string_view(error.what()).find(reason) != std::string_view::npos;
  if (!is_expected)
    fmt::print(stderr, "{:.500}\n", error.what());
  return is_expected;
}

Finding under_caps(const std::function<void()> &attempt, std::string_view reason) {
  const double before = test::megabytes("VmRSS:");
  const pid_t child = fork();
  if (child == 0) {
    const rlim_t bytes = (static_cast<rlim_t>(test::megabytes("VmData:")) + most_added_megabytes) << 20;
    const rlimit memory{bytes, bytes}, time{most_seconds, most_seconds};
    setrlimit(RLIMIT_DATA, &memory);
    setrlimit(RLIMIT_CPU, &time);
    std::_Exit(is_refused(attempt, reason) ? 0 : 1);
  }
  int status = -1;
  rusage used{};
  wait4(child, &status, 0, &used);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return {status == 0, fmt::format("{:.3f} s of CPU and {:.0f} MiB", seconds(used.ru_utime) + seconds(used.ru_stime),
                                   std::max(static_cast<double>(used.ru_maxrss) / 1024 - before, 0.0))};
}

/// `pattern` may use its number as `{0}`.
std::string repeated(const std::string &pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

std::string npy(const std::string &descr, const std::string &shape, std::size_t data_bytes = 0) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}}}", descr, shape);
  const auto length = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(header.size()));
  return "\x93NUMPY\2\0"s + std::string(length.begin(), length.end()) + header + std::string(data_bytes, '\0');
}

void run_script(const std::string &text) { Session({.device = "cpu"}).run(text, "limits.rvl"); }

} // namespace

void check_limits(Bench &bench) {
  const auto refuses = [&](const char *name, std::string_view reason, const std::function<void()> &attempt) {
    examine(bench, "refusing "s + name, [&] { return under_caps(attempt, reason); });
  };
  const auto load_file = [&](const char *name, const std::string &bytes) {
    std::ofstream(bench.settings.scratch / name) << bytes;
    load(bench.settings.scratch / name);
  };

  refuses("deep text", "nested more than 400", [] { run_script(repeated("(", 1'000'000)); });
  refuses("deep branches", "nested 200 deep",
          [] { run_script("kernel k(x) { " + repeated("if x > {0} {{ ", 390) + repeated("}}", 391) + "; k(1)"); });
  refuses("endless calls", "nested 600 deep", [] { run_script("fn f(n) { return f(n) }; f(1)"); });
  refuses("calls that multiply", "has not ended",
          [] { run_script("fn f(n) { if n == 0 { return 0 }; return f(n - 1) + f(n - 1) }; f(60)"); });
  refuses("a huge kernel", "more than 1048576 operations", [] {
    Kernel("unrolled", {"a"}, [](Value a) {
      for (std::int64_t i = 0;; ++i)
        a[i] = a[i] * a[i + 1];
    })(cpu(), std::vector<int>(1));
  });
  refuses("a huge stack frame", "bytes of stack", [] {
    // Each vector of updates keeps its addresses in a table.
    const auto body = [](Value a) {
      parallel(a.size(), [&](Value i) {
        for (int step = 0; step < 12'000; ++step)
          a[a[i]] += 1;
      });
    };
    Kernel("updates", {"a"}, body, {.vectorize = Vectorize::always})
        .specialize(Target::cpu(Isa::avx512), std::vector<std::uint8_t>(1));
  });
  refuses("a huge value", "too large for a value",
          [] { run_script("kernel k() { return zero(f32[1000000000000]) }; k()"); });
  refuses("a huge variable", "operations",
          [] { run_script("kernel k() { var v: f32[100000, 100000] = 0; return v[1][1] }; k()"); });
  refuses("a huge snapshot", "operations",
          [] { run_script("kernel k(a) { let v = a[0]; return v[1] }; k(zeros(f32[1000000000000], 0))"); });
  refuses("huge shared memory", "49152 bytes",
          [] { run_script("kernel k() { grid blocks 1 threads 1 { let s = shared(f32, 1000000000000) } }; k()"); });
  refuses("a deep type", "nested more than 256",
          [] { parse_type(repeated("list<", 300) + "u8" + repeated(">", 300)); });
  refuses("a type that doubles", "fields in all",
          [] { run_script("type T = u8; " + repeated("type T = (T, T); ", 100)); });
  refuses("many axes", "from 1 to 32 axes", [] { zeros(cpu(), Scalar::u8, std::vector<std::int64_t>(1'000'000, 1)); });
  refuses("an array that overflows", "more than 2^62", [] { zeros(cpu(), Scalar::f64, {1L << 40, 1L << 40}); });
  refuses("an array past the memory", "out of memory", [] { zeros(cpu(), Scalar::f64, {1L << 40}); });

  refuses("deep JSON", "nested", [&] { load_file("a.json", repeated("[", 1'000'000) + repeated("]", 1'000'000)); });
  refuses("JSON with many keys", "different keys",
          [&] { load_file("a.json", "{" + repeated("\"k{0}\": 1,", 1'000'000) + "\"k\": 1}"); });
  refuses("JSON that is mostly missing", "values are missing",
          [&] { load_file("a.json", "[" + repeated("{{\"k{0}\": 1}},", 50'000) + "{}]"); });
  refuses("a .npy file that lies", "should reach byte", [&] { load_file("a.npy", npy("'<f8'", "(1000000000000,)")); });
  refuses("a huge .npy header", "the limit is", [&] { load_file("a.npy", npy(repeated(" ", 2'000'000), "()")); });
  refuses("a .npy file of empty strings", "no bytes", [&] {
    load_file("a.npy", npy("[" + repeated("('s{0}', '|S0'),", 16'000) + "('a', '|u1')]", "(1000000,)", 1'000'000));
  });
}

} // namespace bench::soak
