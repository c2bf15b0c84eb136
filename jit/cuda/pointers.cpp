// What the driver knows of a pointer.

#include "jit/cuda/pointers.h"

#include "jit/cuda/gpus.h"

namespace ravel {
namespace jit {
namespace {

/// Memory that the driver does not know gives zeros or an error, and either leaves the values at zero.
template <class... T>
void query(const PointerQuery &call, const void *pointer, std::array<int, sizeof...(T)> attributes, T &...values) {
  std::array<void *, sizeof...(T)> places{&values...};
  call.unchecked(sizeof...(T), attributes.data(), places.data(), address_of(pointer));
}

/// Memory from a pool belongs to no context, but an array of Ravel's belongs to the context that has that pool.
Gpu &owner_of(const void *pointer, CudaHandle context, int ordinal) {
  if (context)
    return gpu_in_context(context);
  CudaHandle pool = nullptr;
  query(driver().cuPointerGetAttributes, pointer, {cu::pointer_pool}, pool);
  Gpu *gpu = gpu_with_pool(pool);
  return gpu ? *gpu : gpu_numbered(ordinal);
}

} // namespace

bool has_loaded_driver() { return pointer_query_if_loaded().unchecked != nullptr; }

bool is_pinned(const void *pointer, std::size_t bytes) {
  unsigned type = 0;
  DeviceAddress start = 0;
  std::size_t size = 0;
  query(driver().cuPointerGetAttributes, pointer, {cu::pointer_type, cu::pointer_range_start, cu::pointer_range_size},
        type, start, size);
  const DeviceAddress offset = address_of(pointer) - start;
  return type == cu::memory_on_host && offset < size && bytes <= size - offset;
}

} // namespace jit

Residence locate(const void *pointer) {
  using namespace jit;
  const PointerQuery call = pointer_query_if_loaded();
  if (!call.unchecked)
    return {};
  unsigned type = 0;
  unsigned is_managed = 0;
  CudaHandle context = nullptr;
  int ordinal = 0;
  query(call, pointer, {cu::pointer_type, cu::pointer_is_managed, cu::pointer_context, cu::pointer_ordinal}, type,
        is_managed, context, ordinal);
  if (is_managed == 0 && type != cu::memory_on_device)
    return {type == cu::memory_on_host ? MemoryKind::pinned : MemoryKind::host};
  return {is_managed != 0 ? MemoryKind::managed : MemoryKind::device,
          owner_of(pointer, context, ordinal).home.device()};
}

} // namespace ravel
