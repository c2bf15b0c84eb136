// Entry points that copy and fill memory. Every copy is treated as a three-dimensional one.
#include "driver/driver.h"

#include <cstring>

using namespace ptxsim;

namespace {

struct Extent {
  std::size_t row_bytes, rows = 1, slices = 1;

  std::size_t bytes() const { return row_bytes * rows * slices; }

  template <class Action> void for_each_row(Action action) const {
    for (std::size_t slice = 0; slice < slices; ++slice)
      for (std::size_t row = 0; row < rows; ++row)
        action(row, slice);
  }
};

/// One end of a copy.
struct Region {
  CUmemorytype type;
  std::uint64_t address;
  std::size_t row_pitch = 0, slice_pitch = 0;
  bool pageable = false;
  int device = -1; ///< Of device memory.

  std::uint64_t row_address(std::size_t row, std::size_t slice) const {
    return address + row * row_pitch + slice * slice_pitch;
  }
  std::size_t span(const Extent &extent) const {
    return row_address(extent.rows - 1, extent.slices - 1) + extent.row_bytes - address;
  }
  std::uint8_t *row_bytes(MemoryView &view, std::size_t row, std::size_t slice, std::size_t size, Access access) const {
    const std::uint64_t start = row_address(row, slice);
    return pageable ? reinterpret_cast<std::uint8_t *>(start) : view.bytes_at(start, size, access);
  }
};

Region on_host(const void *pointer) { return {CU_MEMORYTYPE_HOST, reinterpret_cast<std::uint64_t>(pointer)}; }
Region on_device(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }

/// Checks a region against the allocations, and finds out what kind of memory it really is.
Region classify(Driver &driver, Region region, const Extent &extent) {
  const bool is_device = GlobalMemory::is_device_address(region.address);
  require(region.address != 0, "an address is null");
  require(!is_device || region.type != CU_MEMORYTYPE_HOST, "a device address is given as host memory");
  const Allocation *allocation = driver.memory.find(region.address);
  region.pageable = !allocation && !is_device && region.type != CU_MEMORYTYPE_DEVICE;
  if (!region.pageable &&
      (!allocation || allocation->freeing || !allocation->covers(region.address, region.span(extent))))
    fail(CUDA_ERROR_INVALID_VALUE, "{} bytes at {:#x} are not within a live allocation ({})", region.span(extent),
         region.address, driver.memory.describe(region.address));
  const bool managed = allocation && allocation->kind == Allocation::Kind::managed;
  region.type = is_device || (managed && region.type != CU_MEMORYTYPE_HOST) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  region.device = is_device ? allocation->device : -1;
  return region;
}

void count(Tally &tally, std::size_t bytes) {
  ++tally.count;
  tally.bytes += bytes;
}

Tally &direction(Counters &counters, const Region &to, const Region &from) {
  if (from.type == CU_MEMORYTYPE_HOST)
    return to.type == CU_MEMORYTYPE_HOST ? counters.host_to_host : counters.host_to_device;
  return to.type == CU_MEMORYTYPE_HOST ? counters.device_to_host : counters.device_to_device;
}

/// Reads a pageable source at once, as a driver does through its staging buffers, and points `from` at the copy.
std::shared_ptr<std::uint8_t[]> stage(Region &from, const Extent &extent) {
  auto staged = std::make_shared_for_overwrite<std::uint8_t[]>(extent.bytes());
  const Region packed{CU_MEMORYTYPE_HOST, reinterpret_cast<std::uint64_t>(staged.get()), extent.row_bytes,
                      extent.row_bytes * extent.rows, true};
  extent.for_each_row([&](std::size_t row, std::size_t slice) {
    std::memcpy(reinterpret_cast<void *>(packed.row_address(row, slice)),
                reinterpret_cast<const void *>(from.row_address(row, slice)), extent.row_bytes);
  });
  from = packed;
  return staged;
}

void enqueue_copy(Driver &driver, Region to, Region from, Extent extent, CUstream stream, bool is_peer = false) {
  stream = driver.resolve_own(stream);
  if (extent.bytes() == 0)
    return;
  to = classify(driver, to, extent);
  from = classify(driver, from, extent);
  require(extent.bytes() != extent.row_bytes || to.address + extent.bytes() <= from.address ||
              from.address + extent.bytes() <= to.address,
          "the source and destination overlap");
  for (const Region &end : {to, from})
    if (!is_peer && end.device >= 0 && gpu_of(end.device) != gpu_of(driver.current_device()))
      require(driver.memory.find(end.address)->kind != Allocation::Kind::pooled,
              "pool memory of another GPU is reached only by a peer copy");
  count(is_peer ? driver.counters.peer_to_peer : direction(driver.counters, to, from), extent.bytes());
  const std::shared_ptr<std::uint8_t[]> staged = from.pageable ? stage(from, extent) : nullptr;

  // Poison shows up a read before the sync. Pinned memory is spared if earlier work might still need its contents.
  if (to.type == CU_MEMORYTYPE_HOST && (to.pageable || driver.queue.is_idle()))
    extent.for_each_row([&](std::size_t row, std::size_t slice) {
      std::memset(reinterpret_cast<void *>(to.row_address(row, slice)), poison_byte, extent.row_bytes);
    });

  const auto run = [to, from, extent, staged](MemoryView &view) {
    extent.for_each_row([&](std::size_t row, std::size_t slice) {
      std::memmove(to.row_bytes(view, row, slice, extent.row_bytes, Access::write),
                   from.row_bytes(view, row, slice, extent.row_bytes, Access::read), extent.row_bytes);
    });
  };
  driver.queue.enqueue(stream, {"a copy", run});
}

template <class Side> Region pitched_region(const Side &side, const Extent &extent) {
  const CUmemorytype type = side.memory_type;
  require(type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED,
          "the memory type is not host, device or unified");
  require(side.pitch >= side.x_bytes + extent.row_bytes && side.pitch <= max_pitch,
          "a pitch is less than the width or above the limit");
  const std::uint64_t base = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<std::uint64_t>(side.host) : side.device;
  return {type, base + side.y * side.pitch + side.x_bytes, side.pitch};
}

Region sliced_region(const CUDA_MEMCPY3D::Side &side, const Extent &extent) {
  require(side.level_of_detail == 0 && !side.reserved, "the LOD and reserved fields must be 0");
  require(extent.slices <= 1 || side.height >= side.y + extent.rows, "a slice has fewer rows than the copy");
  Region region = pitched_region(side, extent);
  region.slice_pitch = side.pitch * side.height;
  region.address += side.z * region.slice_pitch;
  return region;
}

template <class T> void enqueue_fill(Driver &driver, CUdeviceptr to, T value, std::size_t elements, CUstream stream) {
  stream = driver.resolve_own(stream);
  if (elements == 0)
    return;
  require(to % sizeof(T) == 0, "the address is not aligned for the element");
  require(elements <= SIZE_MAX / sizeof(T), "too many elements");
  const std::size_t size = elements * sizeof(T);
  classify(driver, on_device(to), {size});
  count(driver.counters.memsets, size);
  const auto run = [=](MemoryView &view) {
    std::fill_n(reinterpret_cast<T *>(view.bytes_at(to, size, Access::write)), elements, value);
  };
  driver.queue.enqueue(stream, {"a memset", run});
}

} // namespace

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, std::size_t size, CUstream stream) {
  return enter(__func__, Needs::context,
               [&](Driver &driver) { enqueue_copy(driver, on_device(to), on_host(from), {size}, stream); });
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, std::size_t size, CUstream stream) {
  return enter(__func__, Needs::context,
               [&](Driver &driver) { enqueue_copy(driver, on_host(to), on_device(from), {size}, stream); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  return enter(__func__, Needs::context,
               [&](Driver &driver) { enqueue_copy(driver, on_device(to), on_device(from), {size}, stream); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           std::size_t size, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    for (const auto &[address, context] : {std::pair(to, to_context), std::pair(from, from_context)})
      if (const Allocation *allocation = driver.memory.find(address); allocation && !allocation->is_in_host_memory())
        require(gpu_of(allocation->device) == gpu_of(device_of(context)),
                "an address is on another GPU than its context");
    enqueue_copy(driver, on_device(to), on_device(from), {size}, stream, true);
  });
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const CUDA_MEMCPY2D &plan = deref(copy);
    const Extent extent{plan.width_bytes, plan.height};
    enqueue_copy(driver, pitched_region(plan.destination, extent), pitched_region(plan.source, extent), extent, stream);
  });
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const CUDA_MEMCPY3D &plan = deref(copy);
    const Extent extent{plan.width_bytes, plan.height, plan.depth};
    enqueue_copy(driver, sliced_region(plan.destination, extent), sliced_region(plan.source, extent), extent, stream);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t count, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) { enqueue_fill(driver, to, value, count, stream); });
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, std::size_t count, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) { enqueue_fill(driver, to, value, count, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, std::size_t count, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) { enqueue_fill(driver, to, value, count, stream); });
}
