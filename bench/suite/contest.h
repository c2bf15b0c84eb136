#pragma once

#include "bench/suite/workload.h"

namespace bench {

/// Makes the contenders for one workload, which all are checked against the reference build of its loop.
class Contest {
public:
  /// Both must outlive it, and it must outlive the contenders.
  Contest(const Settings &settings, const Workload &workload);

  Contender ravel(std::string name, const ravel::Kernel &kernel, int threads) const;
  /// Every build of the C++ loop for the chosen instructions.
  void add_loops(Case &to, int threads) const;
  void add_limit(Case &to) const;
  /// Numba, Dr.Jit, Taichi and Warp with each of their options.
  void add_python(Case &to, int threads) const;
  Contender python(PythonFunction function) const;

  void launch(const ravel::Kernel &kernel, ravel::Device device) const;
  bool is_right_after(const std::function<void()> &run) const;

private:
  const Settings &settings_;
  const Workload &workload_;
  PythonArguments arguments_;
  std::vector<double> expected_;
};

/// Ravel against all its peers, on each count of threads.
void measure_run_time(Bench &bench, const std::string &name, const Workload &workload);

} // namespace bench
