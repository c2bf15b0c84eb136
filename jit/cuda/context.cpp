#include "jit/cuda/context.h"

#include "jit/cuda/architectures.h"

#include <ravel/error.h>

#include <fmt/format.h>

#include <array>

namespace ravel::jit {
namespace {

/// What Ravel has pushed on this thread, so that nested operations need no call.
thread_local CudaHandle pushed = nullptr;

int attribute_of(int device, int attribute) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, attribute, device);
  return value;
}

std::string name_of(int device, bool is_primary) {
  std::array<char, 256> model{};
  driver().cuDeviceGetName(model.data(), model.size() - 1, device);
  return fmt::format("cuda:{} ({}{})", device, model.data(), is_primary ? "" : ", in the application's context");
}

} // namespace

Target target_of(int device) {
  const int sm = 10 * attribute_of(device, cu::attribute_major) + attribute_of(device, cu::attribute_minor);
  return Target::cuda(architecture_for(sm, driver().version).sm);
}

CudaContext::CudaContext(CudaHandle context, int gpu, bool is_primary)
    : handle(context), device(gpu), name(name_of(gpu, is_primary)), target(target_of(gpu)),
      max_blocks(attribute_of(gpu, cu::attribute_max_grid_x)) {}

CudaContext::Current::Current(CudaHandle context) : outer_(pushed) {
  if (context != outer_)
    driver().cuCtxPushCurrent_v2(context);
  pushed = context;
}

CudaContext::Current::~Current() {
  if (CudaHandle popped = nullptr; pushed != outer_ && may_call_driver())
    driver().cuCtxPopCurrent_v2.unchecked(&popped);
  pushed = outer_;
}

bool CudaContext::release(detail::FunctionRef<void()> call) const noexcept {
  try {
    const Current current(*this);
    call();
    return true;
  } catch (const std::exception &) {
    return false; // Mostly the context is ruined or gone, and what it held goes with it.
  }
}

int CudaContext::attribute(int which) const { return attribute_of(device, which); }

std::shared_ptr<void> CudaContext::new_event(unsigned flags) const {
  CudaHandle event = nullptr;
  driver().cuEventCreate(&event, flags);
  return {event, [this](CudaHandle dropped) { release([&] { driver().cuEventDestroy_v2(dropped); }); }};
}

} // namespace ravel::jit
