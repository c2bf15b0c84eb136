#pragma once

#include "bench/harness/python.h"
#include "bench/suite/builds.h"
#include "bench/suite/cuda_peer.h"
#include "bench/suite/loops.h"

#include <ravel/kernel.h>

#include <cmath>
#include <memory>
#include <random>

namespace bench {

/// One task on one set of data, with the ways to run it. It starts in the state that `reset` brings back.
struct Workload {
  double items = 1;
  ravel::Kernel (*kernel)() = nullptr;
  std::vector<ravel::Argument> arguments;
  /// Puts what the kernel returned where the loop leaves it.
  std::function<void(const ravel::Result &)> keep_result;
  /// The C++ loop, in each of its builds.
  std::vector<std::pair<Build, std::function<void(int threads)>>> loops;

  /// If memory is the limit: a loop that only moves the same bytes.
  std::function<void(const Loops &, int threads)> limit;
  std::string limit_name = "stream";

  /// The function of each Python peer, if they take part.
  std::string python;
  NamedArguments python_arguments;
  /// Set if the Python peers get another layout.
  std::string python_note;
  bool has_jagged_records = false;

  /// The first has a thread for each item or row, and is the one that counts are compared with.
  std::vector<CudaPeer> cuda;
  /// If a GPU's memory is the limit: the bytes read and written.
  std::int64_t traffic = 0;

  std::function<void()> reset;
  std::function<std::vector<double>()> outputs;
  Tolerance tolerance{.relative = 1e-5};

  /// Keeps an object alive at one address for as long as the workload.
  template <class T> T &hold(T object) { // NOLINT(performance-unnecessary-value-param): Array has no move
    const auto held = std::make_shared<T>(std::move(object));
    held_.push_back(held);
    return *held;
  }

  /// Holds the data that the C++ loop works on.
  template <class Interface = Loops, class Data> Data &loop_over(Data given) {
    Data &data = hold(std::move(given));
    for (const BuiltLoops<Interface> &built : builds_of<Interface>())
      loops.emplace_back(built.build, [&data, built](int threads) { built.loops->run(data, threads); });
    return data;
  }

  /// Sets `reset` and `outputs` for columns that are only written.
  template <class T> void writes(const std::vector<std::vector<T> *> &columns, T unwritten = NAN) {
    reset = [=] {
      for (std::vector<T> *column : columns)
        std::fill(column->begin(), column->end(), unwritten);
    };
    outputs = [=] {
      std::vector<double> all;
      for (const std::vector<T> *column : columns)
        all.insert(all.end(), column->begin(), column->end());
      return all;
    };
    reset();
  }

private:
  std::vector<std::shared_ptr<void>> held_;
};

/// The source of a workload's inputs, which are the same in every run.
class Random {
public:
  template <class T, class Distribution> std::vector<T> draw(std::int64_t count, Distribution distribution) {
    std::vector<T> values(count);
    for (T &value : values)
      value = static_cast<T>(distribution(engine));
    return values;
  }

  template <class T> std::vector<T> between(T low, T high, std::int64_t count) {
    constexpr double steps = std::mt19937::max();
    return draw<T>(count,
                   [=](std::mt19937 &from) { return low + (high - low) * (static_cast<double>(from()) / steps); });
  }

  std::mt19937 engine{1}; // NOLINT(bugprone-random-generator-seed)
};

} // namespace bench
