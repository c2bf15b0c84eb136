#pragma once

// The parts of the extension module `ravel._core`, and what they share.

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace ravel::python {

namespace nb = nanobind;

void bind_errors(nb::module_ &module);
void bind_devices(nb::module_ &module);
void bind_arrays(nb::module_ &module);
void bind_capsules(nb::module_ &module);
void bind_kernels(nb::module_ &module);

/// For calls that may compute, wait, or take a lock whose holder prints or warns.
class ReleasedGil {
public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil &) = delete;
  ReleasedGil &operator=(const ReleasedGil &) = delete;

  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // An exiting Python ends a daemon thread by unwinding it, which would abort here. From 3.14 it parks it instead.
      for (;;)
        pause();
    }
  }

private:
  PyThreadState *state_ = PyEval_SaveThread();
};

template <class Call> decltype(auto) without_gil(const Call &call) {
  const ReleasedGil released;
  return call();
}

} // namespace ravel::python
