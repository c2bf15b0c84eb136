// Entry points that describe and launch kernels.
#include "driver/driver.h"
#include "machine/launch.h"
#include "ptx/special_registers.h"

#include <algorithm>
#include <cstring>

using namespace ptxsim;

namespace {

int largest_block(const Kernel &kernel) {
  const Dim3 bound = kernel.required_block.value_or(kernel.max_block.value_or(Dim3{max_threads_per_block}));
  return std::min<std::uint64_t>(bound.volume(), max_threads_per_block);
}

int resident_blocks(const Options &options, const Kernel &kernel, int block, std::size_t dynamic_shared_bytes) {
  const std::size_t warps = (block + warp_size - 1) / warp_size;
  const std::size_t shared = std::max<std::size_t>(1, kernel.static_shared_bytes + dynamic_shared_bytes);
  return std::min<std::size_t>({max_blocks_per_multiprocessor, max_threads_per_multiprocessor / warp_size / warps,
                                opt_in_shared_bytes(options.sm) / shared});
}

std::size_t function_attribute(Driver &driver, const Function &function, CUfunction_attribute attribute) {
  const Program &program = *driver.modules.at(function.module).program;
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return largest_block(*function.kernel);
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return function.kernel->static_shared_bytes;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return program.constants.size();
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return function.kernel->local_bytes;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: return 32; // Few enough never to limit occupancy.
  case CU_FUNC_ATTRIBUTE_PTX_VERSION: return program.target_sm;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return driver.options.sm;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return function.max_dynamic_shared_bytes;
  }
  fail(CUDA_ERROR_INVALID_VALUE, "function attribute {} is not implemented", static_cast<int>(attribute));
}

void check_shape(const Options &options, const Kernel &kernel, Dim3 grid, Dim3 block) {
  if (grid.volume() == 0 || grid.x > options.max_grid_x || std::max(grid.y, grid.z) > max_grid_y_and_z)
    fail(CUDA_ERROR_INVALID_VALUE, "the grid ({},{},{}) is empty or too large", grid.x, grid.y, grid.z);
  if (block.volume() == 0 || block.z > max_block_z ||
      std::max<std::uint64_t>({block.x, block.y, block.volume()}) > max_threads_per_block)
    fail(CUDA_ERROR_INVALID_VALUE, "the block ({},{},{}) is empty or too large", block.x, block.y, block.z);
  if (block.volume() > kernel.max_block.value_or(block).volume() || block != kernel.required_block.value_or(block))
    fail(CUDA_ERROR_INVALID_VALUE, "the block ({},{},{}) breaks the launch bounds of {}", block.x, block.y, block.z,
         kernel.name);
}

std::vector<std::uint8_t> parameters_from_extra(const Kernel &kernel, void **extra) {
  constexpr std::uintptr_t buffer_pointer = 1, buffer_size = 2;
  const std::uint8_t *buffer = nullptr;
  std::size_t size = 0;
  for (; *extra; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    require(key == buffer_pointer || key == buffer_size, "`extra` has an unknown key");
    if (key == buffer_pointer)
      buffer = static_cast<const std::uint8_t *>(extra[1]);
    else
      size = deref(static_cast<const std::size_t *>(extra[1]));
  }
  if (size != kernel.parameter_bytes)
    fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "{} takes {} bytes of parameters, not {}", kernel.name,
         kernel.parameter_bytes, size);
  require(buffer || size == 0, "`extra` has no buffer");
  return {buffer, buffer + size};
}

std::vector<std::uint8_t> copy_parameters(const Kernel &kernel, void **parameters, void **extra) {
  require(!parameters || !extra, "parameters are given in two ways");
  if (extra)
    return parameters_from_extra(kernel, extra);
  std::vector<std::uint8_t> bytes(kernel.parameter_bytes, poison_byte);
  for (const Parameter &parameter : kernel.parameters)
    std::copy_n(&deref(static_cast<const std::uint8_t *>(deref(parameters++))), parameter.size,
                bytes.data() + parameter.offset);
  return bytes;
}

} // namespace

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    deref(value) = function_attribute(driver, lookup(driver.functions, function), attribute);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    Function &changed = lookup(driver.functions, function);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "only the dynamic shared size can be set");
    const int room = opt_in_shared_bytes(driver.options.sm) - static_cast<int>(changed.kernel->static_shared_bytes);
    require(value >= 0 && value <= room, "the device does not have that much shared memory");
    changed.max_dynamic_shared_bytes = value;
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                          std::size_t (*shared_for_block)(int), std::size_t shared_bytes,
                                          int block_limit) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Kernel &kernel = *lookup(driver.functions, function).kernel;
    require(block_limit >= 0, "the block limit is negative");
    deref(grid) = deref(block) = 0;
    for (int size = std::min(largest_block(kernel), block_limit == 0 ? max_threads_per_block : block_limit); size > 0;
         size = (size - 1) / warp_size * warp_size) {
      const int blocks =
          driver.options.multiprocessors *
          resident_blocks(driver.options, kernel, size, shared_for_block ? shared_for_block(size) : shared_bytes);
      if (blocks * size > *grid * *block) {
        *grid = blocks;
        *block = size;
      }
    }
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int block,
                                                     std::size_t shared_bytes) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Kernel &kernel = *lookup(driver.functions, function).kernel;
    require(block > 0, "the block is empty");
    deref(blocks) = block > largest_block(kernel) ? 0 : resident_blocks(driver.options, kernel, block, shared_bytes);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters,
                        void **extra) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Function &launched = lookup(driver.functions, function);
    const Module &module = driver.modules.at(launched.module);
    if (module.device != driver.current_device())
      fail(CUDA_ERROR_INVALID_HANDLE, "the kernel was loaded into another context");
    const Kernel &kernel = *launched.kernel;
    const Dim3 grid{grid_x, grid_y, grid_z}, block{block_x, block_y, block_z};
    check_shape(driver.options, kernel, grid, block);
    require(shared_bytes <= launched.max_dynamic_shared_bytes, "more dynamic shared memory than the kernel is allowed");
    stream = driver.resolve_own(stream);

    Launch launch{*module.program,
                  kernel,
                  grid,
                  block,
                  shared_bytes,
                  copy_parameters(kernel, parameters, extra),
                  static_cast<std::uint64_t>(driver.options.seed),
                  static_cast<std::uint64_t>(driver.options.instruction_limit),
                  driver.options.count_sectors != 0};
    ++driver.counters.launches;
    driver.queue.enqueue(stream, {"kernel " + kernel.name,
                                  [&driver, launch = std::move(launch), owner = module.program](MemoryView &view) {
                                    const LaunchCounts counts = run_launch(launch, view);
                                    driver.counters.instructions += counts.instructions;
                                    driver.counters.longest_threads += counts.longest_thread;
                                    driver.counters.sectors += counts.sectors;
                                  }});
  });
}
