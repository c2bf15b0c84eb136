#include "control.h"

#include "driver/driver.h"

using namespace ptxsim;

namespace {

template <class Body> auto with_driver(Body body) {
  Driver &driver = Driver::instance();
  const std::lock_guard lock(driver.mutex);
  return body(driver);
}

/// What the caller has allocated and not yet asked to free.
Tally live_memory(const GlobalMemory &memory) {
  Tally live;
  for (const auto &[address, allocation] : memory.allocations())
    if (allocation.kind != Allocation::Kind::module_variable && !allocation.freeing) {
      ++live.count;
      live.bytes += allocation.size;
    }
  return live;
}

long long read_counter(const Driver &driver, std::string_view name) {
  const Counters &counters = driver.counters;
  const Tally live = live_memory(driver.memory);
  const std::pair<std::string_view, long long> values[] = {
      {"launches", counters.launches},
      {"instructions", counters.instructions},
      {"longest_threads", counters.longest_threads},
      {"sectors", counters.sectors},
      {"module_loads", counters.module_loads},
      {"links", counters.links},
      {"allocations", counters.allocations},
      {"synchronizations", counters.synchronizations},
      {"faults", counters.faults},
      {"calls", counters.calls},
      {"pool_trims", counters.pool_trims},
      {"htod_calls", counters.host_to_device.count},
      {"htod_bytes", counters.host_to_device.bytes},
      {"dtoh_calls", counters.device_to_host.count},
      {"dtoh_bytes", counters.device_to_host.bytes},
      {"dtod_calls", counters.device_to_device.count},
      {"dtod_bytes", counters.device_to_device.bytes},
      {"peer_calls", counters.peer_to_peer.count},
      {"peer_bytes", counters.peer_to_peer.bytes},
      {"htoh_calls", counters.host_to_host.count},
      {"htoh_bytes", counters.host_to_host.bytes},
      {"memset_calls", counters.memsets.count},
      {"memset_bytes", counters.memsets.bytes},
      {"live_allocations", live.count},
      {"live_bytes", live.bytes},
      {"live_modules", std::ssize(driver.modules)},
      {"live_events", std::ssize(driver.events)},
      {"planned_failures", std::ssize(driver.planned_failures)},
  };
  for (const auto &[known, value] : values)
    if (name == known)
      return value;
  return -1;
}

} // namespace

int ptxsim_set_option(const char *name, long long value) {
  return with_driver([&](Driver &driver) { return driver.options.set(name, value) ? 0 : -1; });
}

void ptxsim_reset_options() {
  with_driver([](Driver &driver) {
    driver.options = Options::from_environment();
    driver.planned_failures.clear();
  });
}

void ptxsim_fail_call(const char *function, int nth, int code) {
  with_driver([&](Driver &driver) { driver.planned_failures.push_back({function, nth, static_cast<CUresult>(code)}); });
}

long long ptxsim_counter(const char *name) {
  return with_driver([&](Driver &driver) { return read_counter(driver, name); });
}

const char *ptxsim_last_fault() {
  thread_local std::string text;
  text = with_driver([](Driver &driver) { return driver.last_fault; });
  return text.c_str();
}

void ptxsim_clear_fault() {
  with_driver([](Driver &driver) {
    driver.last_fault.clear();
    for (auto &[device, context] : driver.contexts)
      context.sticky_error = CUDA_SUCCESS;
  });
}
