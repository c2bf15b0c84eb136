#pragma once

// Contenders that are Python functions in bench/peers. bench/peers/serve.py describes their side.

#include "bench/harness/bench.h"

#include <ravel/array.h>

namespace bench {

using NamedArguments = std::vector<std::pair<std::string, ravel::Argument>>;

/// The keyword arguments of a Python function. A scalar arrives as a number, and anything else as a NumPy array, so it
/// must be something that a .npy file can hold. Several contenders may share them.
class PythonArguments {
public:
  PythonArguments(const Settings &settings, const NamedArguments &arguments);
  PythonArguments(const PythonArguments &) = delete;
  PythonArguments &operator=(const PythonArguments &) = delete;
  ~PythonArguments();

  const std::string &json() const { return json_; }

private:
  std::vector<std::filesystem::path> files_;
  std::string json_;
};

struct PythonFunction {
  std::string name;     ///< of the contender
  std::string module;   ///< a file in bench/peers, without ".py". It gets a process for each count of threads.
  std::string function; ///< gives a `Work`; it may be a path such as "object.method"
  int threads = 1;
  std::string variant{};
  /// Time first runs: before each, call the function again and then the module's `empty_caches`.
  bool cold = false;
};

/// `is_right` gets what the work's `result` gave after one run. Without a peers' environment the contender is skipped.
Contender python_contender(const Settings &settings, const PythonFunction &function, const PythonArguments &arguments,
                           std::function<bool(const ravel::Array &result)> is_right);

} // namespace bench
