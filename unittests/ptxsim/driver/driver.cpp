#include "driver/driver.h"

#include <pthread.h>

#include <cstdio>

namespace ptxsim {
namespace {

constexpr CUstream legacy_handle{1}, per_thread_handle{2};

} // namespace

Driver &Driver::instance() {
  static Driver &driver = *new Driver;
  return driver;
}

ContextStack &ContextStack::of_this_thread() {
  thread_local ContextStack stack{};
  return stack;
}

void Driver::initialize() {
  if (options.devices <= 0)
    throw Error(CUDA_ERROR_NO_DEVICE);
  if (!initialized_)
    pthread_atfork(nullptr, nullptr, [] { instance().in_forked_child = true; });
  initialized_ = true;
}

void Driver::admit(std::string_view function, Needs needs) {
  ++counters.calls;
  CUresult planned = CUDA_SUCCESS;
  for (PlannedFailure &failure : planned_failures)
    if ((function == failure.function || function == failure.function + "_v2") && --failure.calls_left == 0)
      planned = failure.code;
  std::erase_if(planned_failures, [](const PlannedFailure &failure) { return failure.calls_left <= 0; });
  if (planned != CUDA_SUCCESS)
    throw Error(planned);
  if (options.shut_down)
    throw Error(CUDA_ERROR_DEINITIALIZED);
  if (needs != Needs::nothing && !initialized_)
    fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  if (needs == Needs::context)
    check_sticky_error(current_device());
}

CUresult Driver::refuse(std::string_view function, const Error &error) {
  if (*error.what()) // A repeated sticky error has no text, so that its first description stays.
    last_fault = fmt::format("{}: {}", function, error.what());
  return error.code;
}

void Driver::check_device(int device) const {
  if (device < 0 || device >= options.devices)
    fail(CUDA_ERROR_INVALID_DEVICE, "there is no device {}", device);
}

int Driver::current_device() {
  const CUcontext context = ContextStack::of_this_thread().top();
  if (context == CUcontext{})
    fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  if (contexts[device_of(context)].retained == 0)
    fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been released");
  return device_of(context);
}

void Driver::check_sticky_error(int device) {
  if (const CUresult code = contexts[device].sticky_error; code != CUDA_SUCCESS)
    throw Error(code);
}

void Driver::raise_sticky_error(int device, const Error &error) {
  contexts[device].sticky_error = error.code;
  ++counters.faults;
  last_fault = error.what();
  std::fprintf(stderr, "ptxsim: error %d on device %d: %s\n", error.code, device, error.what());
  queue.drop_work_of(device);
}

CUstream Driver::resolve(CUstream stream) {
  const int device = current_device();
  Context &context = contexts[device];
  if (stream == CUstream{} || stream == legacy_handle)
    return context.legacy_stream;
  if (stream == per_thread_handle) {
    const auto [entry, is_new] =
        context.per_thread_streams.try_emplace(std::this_thread::get_id(), new_handle<CUstream>());
    if (is_new)
      queue.create_stream(entry->second, device, WorkQueue::Kind::blocking);
    return entry->second;
  }
  check_sticky_error(queue.device_of(stream));
  return stream;
}

CUstream Driver::resolve_own(CUstream stream) {
  stream = resolve(stream);
  if (queue.device_of(stream) != current_device())
    fail(CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context");
  return stream;
}

void Driver::unload(CUmodule module) {
  const Module &unloaded = lookup(modules, module);
  for (const std::uint64_t address : unloaded.variables)
    memory.release(address);
  for (const auto &[kernel, function] : unloaded.functions)
    functions.erase(function);
  modules.erase(module);
}

void Driver::create_context(int device) {
  Context &context = contexts[device];
  context.id = new_handle<unsigned long long>();
  context.legacy_stream = new_handle<CUstream>();
  queue.create_stream(context.legacy_stream, device, WorkQueue::Kind::legacy);
}

void Driver::destroy_context(int device) {
  const auto on_device = [&](const auto &entry) { return entry.second.device == device; };
  queue.destroy_streams_of(device);
  std::erase_if(functions, [&](const auto &entry) { return modules.at(entry.second.module).device == device; });
  std::erase_if(modules, on_device);
  std::erase_if(events, on_device);
  memory.release_all_of(device);
  contexts.erase(device);
}

} // namespace ptxsim
