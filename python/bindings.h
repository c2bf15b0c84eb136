#pragma once

// The parts of the extension module `ravel._core`, and what they share.

#include <nanobind/nanobind.h>

namespace ravel::python {

namespace nb = nanobind;

void bind_errors(nb::module_ &module);
void bind_devices(nb::module_ &module);
void bind_arrays(nb::module_ &module);
void bind_capsules(nb::module_ &module);
void bind_kernels(nb::module_ &module);

/// For calls that may compute, wait, or take a lock whose holder prints or warns.
template <class Call> decltype(auto) without_gil(const Call &call) {
  const nb::gil_scoped_release released;
  return call();
}

} // namespace ravel::python
