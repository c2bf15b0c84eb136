#include "python/bindings.h"
#include "python/numpy.h"

NB_MODULE(_core, module) { // NOLINT(performance-unnecessary-value-param)
  using namespace ravel::python;
  nb::set_leak_warnings(false); // a daemon thread holds its objects to the end
  import_numpy();
  bind_errors(module);
  bind_devices(module);
  bind_arrays(module);
  bind_capsules(module);
  bind_kernels(module);
}
