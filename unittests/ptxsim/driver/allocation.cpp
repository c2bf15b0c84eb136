// Entry points that allocate, free and identify memory.
#include "driver/driver.h"

using namespace ptxsim;

namespace {

using Kind = Allocation::Kind;

std::size_t free_bytes(Driver &driver, int device) {
  const std::size_t limit = driver.options.memory_limit;
  return limit - std::min(limit, driver.memory.bytes_on(device));
}

Allocation &allocate(Driver &driver, Kind kind, int device, std::size_t size) {
  require(size > 0, "an allocation of 0 bytes");
  if (kind != Kind::pinned && kind != Kind::managed && size > free_bytes(driver, device))
    fail(CUDA_ERROR_OUT_OF_MEMORY, "{} bytes are wanted and {} are free", size, free_bytes(driver, device));
  ++driver.counters.allocations;
  return driver.memory.allocate(kind, device, size);
}

Allocation &allocation_to_free(Driver &driver, std::uint64_t address, bool pinned) {
  Allocation *allocation = driver.memory.find(address);
  if (!allocation || allocation->address != address || allocation->freeing ||
      allocation->kind == Kind::module_variable || (allocation->kind == Kind::pinned) != pinned)
    fail(CUDA_ERROR_INVALID_VALUE, "{:#x} is not the start of a live allocation of this kind", address);
  return *allocation;
}

void require_pools(const Driver &driver) {
  if (!driver.options.pool_support)
    fail(CUDA_ERROR_NOT_SUPPORTED, "the device has no memory pools");
}

CUdeviceptr allocate_in_stream_order(Driver &driver, CUmemoryPool pool, std::size_t size, CUstream stream) {
  require_pools(driver);
  int device = driver.current_device();
  if (pool != CUmemoryPool{} && lookup(driver.pools, pool).device != gpu_of(device))
    device = lookup(driver.pools, pool).device;
  stream = driver.resolve_own(stream);
  if (size == 0)
    return 0;
  if (size > free_bytes(driver, device)) { // Frees that are queued before this may make room.
    driver.queue.run_until(driver.queue.end_of(stream));
    driver.check_sticky_error(driver.current_device());
  }
  Allocation &allocation = allocate(driver, Kind::pooled, device, size);
  allocation.ready = false;
  allocation.pool = pool;
  const CUdeviceptr address = allocation.address;
  const auto make_ready = [&driver, address] {
    if (Allocation *live = driver.memory.find(address))
      live->ready = true;
  };
  const auto run = [=](MemoryView &view) {
    make_ready();
    view.bytes_at(address, size, Access::write);
  };
  driver.queue.enqueue(stream, {"an allocation", run, make_ready});
  return address;
}

template <class T> void store(void *value, T content) { deref(static_cast<T *>(value)) = content; }

/// Memory that the driver does not know gets zeros, which is not an error.
void get_pointer_attribute(const Allocation *allocation, CUpointer_attribute attribute, void *value,
                           CUdeviceptr address) {
  const bool known = allocation != nullptr;
  const bool pinned = known && allocation->kind == Kind::pinned;
  const bool managed = known && allocation->kind == Kind::managed;
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return store(value, known && allocation->kind != Kind::pooled ? context_of(allocation->device) : CUcontext{});
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return store<unsigned>(value, !known ? 0 : pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return store<CUdeviceptr>(value, known ? address : 0);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    return store(value, pinned || managed ? reinterpret_cast<void *>(address) : nullptr);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store<unsigned>(value, managed);
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return store<int>(value, known ? gpu_of(allocation->device) : 0);
  case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return store(value, known ? allocation->pool : CUmemoryPool{});
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return store<CUdeviceptr>(value, known ? allocation->address : 0);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return store<std::size_t>(value, known ? allocation->size : 0);
  }
  fail(CUDA_ERROR_INVALID_VALUE, "pointer attribute {} is not implemented", static_cast<int>(attribute));
}

} // namespace

CUresult cuMemAlloc_v2(CUdeviceptr *address, std::size_t size) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    CUdeviceptr &result = deref(address);
    result = allocate(driver, Kind::device, driver.current_device(), size).address;
  });
}

CUresult cuMemAllocManaged(CUdeviceptr *address, std::size_t size, unsigned flags) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    require(flags == 1, "only the flag ATTACH_GLOBAL is implemented");
    CUdeviceptr &result = deref(address);
    result = allocate(driver, Kind::managed, driver.current_device(), size).address;
  });
}

// It does not wait, since a real driver need not: pending work that uses the memory will fault.
CUresult cuMemFree_v2(CUdeviceptr address) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    if (address != 0)
      driver.memory.release(allocation_to_free(driver, address, false).address);
  });
}

CUresult cuMemGetInfo_v2(std::size_t *free, std::size_t *total) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    deref(free) = free_bytes(driver, driver.current_device());
    deref(total) = driver.options.memory_limit;
  });
}

CUresult cuMemAllocAsync(CUdeviceptr *address, std::size_t size, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    CUdeviceptr &result = deref(address);
    result = allocate_in_stream_order(driver, {}, size, stream);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, std::size_t size, CUmemoryPool pool, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    CUdeviceptr &result = deref(address);
    lookup(driver.pools, pool);
    result = allocate_in_stream_order(driver, pool, size, stream);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    require_pools(driver);
    stream = driver.resolve_own(stream);
    if (address == 0)
      return;
    Allocation &allocation = allocation_to_free(driver, address, false);
    allocation.freeing = true;
    const auto release = [&driver, address] { driver.memory.release(address); };
    const auto run = [=, size = allocation.size](MemoryView &view) {
      view.bytes_at(address, size, Access::write);
      release();
    };
    driver.queue.enqueue(stream, {"a free", run, release});
  });
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    constexpr int pinned_allocation = 1, located_on_device = 1;
    require_pools(driver);
    const CUmemPoolProps &wanted = deref(properties);
    require(wanted.allocation_type == pinned_allocation && wanted.location_type == located_on_device,
            "a pool must be of type PINNED and located on a device");
    driver.check_device(wanted.device);
    CUmemoryPool &result = deref(pool);
    result = driver.add(driver.pools, Pool{wanted.device});
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    lookup(driver.pools, pool);
    driver.pools.erase(pool);
  });
}

// A pool here keeps no idle memory, so these two only check their arguments.
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int attribute, void *value) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    constexpr int first_reuse_policy = 1, release_threshold = 4;
    lookup(driver.pools, pool);
    require(attribute >= first_reuse_policy && attribute <= release_threshold && value,
            "not a pool attribute that can be set");
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    lookup(driver.pools, pool);
    ++driver.counters.pool_trims;
  });
}

CUresult cuMemHostAlloc(void **pointer, std::size_t size, unsigned flags) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    constexpr unsigned portable = 1, device_map = 2;
    require((flags & ~(portable | device_map)) == 0, "only the flags PORTABLE and DEVICEMAP are implemented");
    void *&result = deref(pointer);
    result = allocate(driver, Kind::pinned, driver.current_device(), size).bytes.get();
  });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Allocation *allocation = driver.memory.find(reinterpret_cast<CUdeviceptr>(pointer));
    require(flags == 0 && allocation && allocation->kind == Kind::pinned, "not pinned memory, or the flags are not 0");
    deref(address) = reinterpret_cast<CUdeviceptr>(pointer);
  });
}

CUresult cuMemFreeHost(void *pointer) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    if (pointer)
      driver.memory.release(allocation_to_free(driver, reinterpret_cast<CUdeviceptr>(pointer), true).address);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    for (unsigned i = 0; i < count; ++i)
      get_pointer_attribute(driver.memory.find(address), deref(attributes++), deref(values++), address);
  });
}
