// Entry points that load and link code.
#include "driver/driver.h"
#include "ptx/parser.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

using namespace ptxsim;

namespace {

// A simulated cubin is a header line that names the chip, and then the PTX it was made from.
constexpr std::string_view elf_magic = "\177ELF";
constexpr std::string_view cubin_magic = "\177ELF ptxsim";

std::string cubin_header(const Options &options) { return fmt::format("{} sm_{}\n", cubin_magic, options.sm); }

void **find_value(const JitOptions &jit, CUjit_option option) {
  for (unsigned i = 0; i < jit.count; ++i)
    if (jit.options[i] == option)
      return &jit.values[i];
  return nullptr;
}

/// Like a real driver, it overwrites the capacity with the number of bytes used.
void write_log(const JitOptions &jit, CUjit_option buffer_option, CUjit_option size_option, std::string_view text) {
  void **buffer = find_value(jit, buffer_option), **size = find_value(jit, size_option);
  if (!buffer || !size || !*buffer || !*size)
    return;
  auto *log = static_cast<char *>(*buffer);
  const std::size_t used = text.copy(log, reinterpret_cast<std::size_t>(*size) - 1);
  log[used] = '\0';
  *size = reinterpret_cast<void *>(used);
}

void write_logs(const JitOptions &jit, std::string_view errors) {
  write_log(jit, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
  write_log(jit, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, errors);
}

JitOptions checked_jit_options(unsigned count, CUjit_option *options, void **values) {
  require(count == 0 || (options && values), "the option arrays are null");
  return {count, options, values};
}

void dump(std::string_view ptx) {
  const char *folder = std::getenv("PTXSIM_DUMP_DIR");
  if (!folder || !*folder)
    return;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const std::string path = fmt::format("{}/{:016x}.ptx", folder, std::hash<std::string_view>{}(ptx));
  if (!std::filesystem::exists(path, error) && !(std::ofstream(path) << ptx))
    std::fprintf(stderr, "ptxsim: cannot write %s\n", path.c_str());
}

/// Decodes PTX for the current device. `variables` gains the addresses of its `.global` variables.
Program decode_module(Driver &driver, std::string_view ptx, std::vector<std::uint64_t> &variables) {
  const auto place_global = [&](std::span<const std::uint8_t> contents) {
    Allocation &variable =
        driver.memory.allocate(Allocation::Kind::module_variable, driver.current_device(), contents.size());
    std::ranges::copy(contents, variable.bytes.get());
    return variables.emplace_back(variable.address);
  };
  const Options &options = driver.options;
  return parse_program(ptx, {static_cast<int>(options.sm), static_cast<int>(options.driver_version),
                             options.strict_rounding != 0, place_global});
}

void begin_compiling(const Options &options, std::string_view ptx) {
  if (options.jit_failure != 0)
    fail(static_cast<CUresult>(options.jit_failure), "simulated failure of the JIT compiler");
  dump(ptx);
}

std::string_view ptx_in_cubin(const Options &options, std::string_view image) {
  if (!image.starts_with(cubin_magic))
    fail(CUDA_ERROR_INVALID_IMAGE, "the simulator cannot run machine code");
  const std::string header = cubin_header(options);
  if (!image.starts_with(header))
    fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "the cubin is not for sm_{}", options.sm);
  return image.substr(header.size());
}

CUmodule load(Driver &driver, std::string_view image, const JitOptions &jit) {
  const CUmodule handle = driver.add(driver.modules, Module{driver.current_device(), {}, {}, {}});
  Module &module = driver.modules.at(handle);
  try {
    if (image.starts_with(elf_magic))
      image = ptx_in_cubin(driver.options, image);
    else
      begin_compiling(driver.options, image);
    module.program = std::make_shared<Program>(decode_module(driver, image, module.variables));
  } catch (const Error &error) {
    driver.unload(handle);
    write_logs(jit, error.what());
    throw;
  }
  return handle;
}

} // namespace

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const JitOptions jit = checked_jit_options(count, options, values);
    CUmodule &result = deref(module);
    result = load(driver, &deref(static_cast<const char *>(image)), jit);
    write_logs(jit, "");
    ++driver.counters.module_loads;
  });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    Module &owner = lookup(driver.modules, module);
    const auto found = owner.program->kernels.find(&deref(name));
    if (found == owner.program->kernels.end())
      fail(CUDA_ERROR_NOT_FOUND, "the module has no kernel '{}'", name);
    const Kernel *kernel = &found->second;
    if (!owner.functions.contains(kernel))
      owner.functions[kernel] =
          driver.add(driver.functions, Function{module, kernel, default_shared_bytes - kernel->static_shared_bytes});
    deref(function) = owner.functions.at(kernel);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Module &unloaded = lookup(driver.modules, module);
    const int device = unloaded.device;
    if (unloaded.program.use_count() > 1)
      driver.raise_sticky_error(
          device, Error(CUDA_ERROR_LAUNCH_FAILED, "a module is unloaded while a launch of it is pending"));
    driver.unload(module);
    driver.check_sticky_error(device);
  });
}

CUresult cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *link) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    CUlinkState &result = deref(link);
    result = driver.add(driver.links, Link{checked_jit_options(count, options, values), {}, {}});
  });
}

CUresult cuLinkAddData_v2(CUlinkState link, int input_type, void *data, std::size_t size, const char *, unsigned,
                          CUjit_option *, void **) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    Link &state = lookup(driver.links, link);
    if (input_type != CU_JIT_INPUT_PTX || !state.ptx.empty())
      fail(CUDA_ERROR_NOT_SUPPORTED, "the simulator links just one PTX input");
    const std::string_view ptx = &deref(static_cast<const char *>(data));
    require(size == ptx.size() || size == ptx.size() + 1, "the PTX must end with a NUL at the size given");
    driver.unload(load(driver, ptx, state.jit)); // Only to find errors now, as a real link does.
    state.ptx = ptx;
  });
}

CUresult cuLinkComplete(CUlinkState link, void **image, std::size_t *size) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    Link &state = lookup(driver.links, link);
    require(!state.ptx.empty(), "the link has no input");
    state.image = cubin_header(driver.options) + state.ptx;
    deref(image) = state.image.data();
    if (size)
      *size = state.image.size() + 1;
    write_logs(state.jit, "");
    ++driver.counters.links;
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    std::string &image = lookup(driver.links, link).image;
    poison_before_free(image.data(), image.size());
    driver.links.erase(link);
  });
}
