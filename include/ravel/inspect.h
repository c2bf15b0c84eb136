#pragma once

// Looking at data and at launches: how memory is laid out, where the time of a call goes, and what would be faster.

#include <ravel/kernel.h>

namespace ravel {

/// A tree of the nesting with the place of every leaf, then each buffer with its padding and its use of cache lines.
RAVEL_API std::string draw_layout(const Argument &data, std::string_view name = "value");

/// What was timed, and where.
struct Subject {
  std::string kernel;
  std::string device;

  /// The times of a simulator say nothing about speed.
  bool is_simulated() const { return device.find("simulator") != std::string::npos; }
};

/// One launch, in seconds.
struct RAVEL_API Profile {
  Subject subject;
  double trace = 0;       ///< finding the signature, and running the body if it is new
  double compile = 0;     ///< generating code, and loading it on a GPU
  double upload = 0;      ///< packing host data that cannot be used in place, and sending it
  double run = 0;         ///< checking the arguments, and the kernel itself
  double download = 0;    ///< bringing written leaves back
  bool compiled = false;  ///< false if the code was in memory already
  bool from_disk = false; ///< `compile` is the time to take the code from the disk cache
  Result result{};

  double total() const { return trace + compile + upload + run + download; }
  std::string text() const;
};

/// Seconds per run, over `count` samples.
struct Timing {
  double best = 0;
  double median = 0;
  double spread = 0; ///< half the distance between the quartiles
  int count = 0;
};

struct BenchmarkOptions {
  /// The time for sampling, which the rows of a sweep share. There are at least three samples however small it is.
  double seconds = 1;
  /// Called between samples, with `done` rising to `total`.
  std::function<void(int done, int total, std::string_view label)> progress{};
};

struct RAVEL_API Benchmark : Timing {
  Subject subject;
  bool restores = false; ///< the kernel changes what it reads, so each launch got the original data again

  std::string text() const;
};

struct RAVEL_API Sweep {
  struct Row : Timing {
    std::string layout;     ///< "as given", "aos", "soa", or such as "aosoa(8)"
    bool constants = false; ///< whether the call has constants and they are compiled in
    double compile = 0;     ///< seconds, with tracing
    /// The launches after which `compile` is won back against the first row. Never, if it is not clearly faster.
    std::optional<std::int64_t> pays_off_after{};
    std::string problem{}; ///< why it has no times
  };

  Subject subject;
  std::vector<Row> rows; ///< the call as given is first

  std::string chart() const;
  /// On one line.
  std::string json() const;
};

/// Really launches the kernel, on the caller's data, and waits for it.
RAVEL_API Profile profile(const Kernel &kernel, Device device, std::span<const Argument> arguments);

/// Times launches on copies of the data that have its layout, its memory spaces and its aliasing.
RAVEL_API Benchmark benchmark(const Kernel &kernel, Device device, std::span<const Argument> arguments,
                              const BenchmarkOptions &options = {});

/// Times the call on copies in several layouts, with its constants and without.
RAVEL_API Sweep sweep(const Kernel &kernel, Device device, std::span<const Argument> arguments,
                      const BenchmarkOptions &options = {});

namespace detail {
template <class... T>
concept CallArguments = HostData<T...> && (!std::is_convertible_v<T, std::span<const Argument>> && ...) &&
                        (!std::is_same_v<std::remove_cvref_t<T>, BenchmarkOptions> && ...);

template <class... T> std::array<Argument, sizeof...(T)> as_arguments(T &&...values) {
  return {Argument(std::forward<T>(values))...};
}
} // namespace detail

// The same three, with the arguments written as in a launch.

template <class... T>
  requires detail::CallArguments<T...>
Profile profile(const Kernel &kernel, Device device, T &&...arguments) {
  return profile(kernel, device, detail::as_arguments(std::forward<T>(arguments)...));
}

template <class... T>
  requires detail::CallArguments<T...>
Benchmark benchmark(const Kernel &kernel, Device device, T &&...arguments) {
  return benchmark(kernel, device, detail::as_arguments(std::forward<T>(arguments)...));
}

template <class... T>
  requires detail::CallArguments<T...>
Benchmark benchmark(const BenchmarkOptions &options, const Kernel &kernel, Device device, T &&...arguments) {
  return benchmark(kernel, device, detail::as_arguments(std::forward<T>(arguments)...), options);
}

template <class... T>
  requires detail::CallArguments<T...>
Sweep sweep(const Kernel &kernel, Device device, T &&...arguments) {
  return sweep(kernel, device, detail::as_arguments(std::forward<T>(arguments)...));
}

template <class... T>
  requires detail::CallArguments<T...>
Sweep sweep(const BenchmarkOptions &options, const Kernel &kernel, Device device, T &&...arguments) {
  return sweep(kernel, device, detail::as_arguments(std::forward<T>(arguments)...), options);
}

struct TimedAction {
  std::function<void()> run;
  std::function<void()> prepare{}; ///< comes before each run, and is not timed
  /// In place of those two, for work with a clock of its own, as in another process: gives the seconds of one run.
  std::function<double()> sample{};
};

/// Times any actions in turns, so that a noisy machine disturbs them all alike.
/// Each runs once beforehand, and quick ones are repeated until a sample is long enough for the clock.
RAVEL_API std::vector<Timing> time_in_turns(const std::vector<TimedAction> &actions,
                                            const BenchmarkOptions &options = {});

} // namespace ravel
