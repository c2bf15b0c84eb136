#include "python/bindings.h"

#include <ravel/stream.h>

#include <nanobind/stl/string.h>

namespace ravel::python {

using namespace nb::literals;

void bind_devices(nb::module_ &module) {
  const nb::call_guard<ReleasedGil> unlocked;
  nb::class_<Device>(module, "Device")
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("is_gpu", &Device::is_gpu)
      .def_prop_ro("stream",
                   [](const Device &device) { return reinterpret_cast<std::uintptr_t>(native_stream(device)); })
      .def("wait", &Device::wait, unlocked)
      .def(
          "__eq__", [](const Device &a, const Device &b) { return &a.memory() == &b.memory(); }, nb::is_operator())
      .def("__hash__", [](const Device &device) { return std::hash<void *>()(&device.memory()); })
      .def("__repr__", [](const Device &device) { return "<ravel.Device " + device.name() + ">"; });

  module.def("cpu", [](int threads) { return cpu({.threads = threads}); }, "threads"_a = 0);
  module.def("cuda", &cuda, "ordinal"_a = 0, unlocked);
  module.def("cuda_device_count", &cuda_device_count, unlocked);
  module.def("best_device", [] { return best_device(); }, unlocked);
}

} // namespace ravel::python
