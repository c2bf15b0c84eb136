#include "jit/cuda/module_loader.h"

#include "jit/cache/code_key.h"
#include "lib/on_exit.h"

#include <fmt/format.h>

namespace ravel::jit {
namespace {

/// The one option that both ways to compile take.
void *line_info_setting(const std::string &ptx) {
  return pointer_at(ptx.find("\t.loc\t") != std::string::npos ? 1 : 0);
}

CudaHandle load_ptx(const std::string &ptx) {
  std::string log(16 << 10, '\0');
  std::array options{cu::jit_error_log, cu::jit_error_log_size, cu::jit_line_info};
  std::array<void *, 3> values{log.data(), pointer_at(std::ssize(log) - 1), line_info_setting(ptx)};
  CudaHandle module = nullptr;
  if (const int code =
          driver().cuModuleLoadDataEx.unchecked(&module, ptx.c_str(), options.size(), options.data(), values.data());
      code != 0)
    fail_call("cuModuleLoadDataEx", code, log.substr(0, log.find('\0')));
  return module;
}

/// Null if the driver refuses it.
CudaHandle load_cubin(const std::optional<std::string> &cubin) {
  CudaHandle module = nullptr;
  return cubin && driver().cuModuleLoadDataEx.unchecked(&module, cubin->data(), 0, nullptr, nullptr) == 0 ? module
                                                                                                          : nullptr;
}

/// Nothing if that fails, since loading the PTX then says why.
std::optional<std::string> assemble(std::string ptx) {
  int option = cu::jit_line_info;
  void *value = line_info_setting(ptx);
  CudaHandle link = nullptr;
  if (driver().cuLinkCreate_v2.unchecked(1, &option, &value, &link) != 0)
    return std::nullopt;
  const OnExit destroy([&] { driver().cuLinkDestroy.unchecked(link); });
  void *image = nullptr;
  std::size_t size = 0;
  if (driver().cuLinkAddData_v2.unchecked(link, cu::jit_input_ptx, ptx.data(), ptx.size() + 1, "ravel", 0, nullptr,
                                          nullptr) != 0 ||
      driver().cuLinkComplete.unchecked(link, &image, &size) != 0)
    return std::nullopt;
  return std::string(static_cast<const char *>(image), size);
}

} // namespace

CudaHandle load_module(const CudaContext &context, const std::string &ptx, bool disk_cache) {
  if (!disk_cache)
    return load_ptx(ptx);
  const CacheFolder folder;
  if (!folder.is_usable())
    return load_ptx(ptx);
  const Digest key = assembly_key(ptx, fmt::format("sm_{}.{} driver {}", context.attribute(cu::attribute_major),
                                                   context.attribute(cu::attribute_minor), driver().version));
  if (CudaHandle module = load_cubin(folder.find(key)))
    return module;
  const std::optional<std::string> cubin = assemble(ptx);
  CudaHandle module = load_cubin(cubin);
  if (!module)
    return load_ptx(ptx);
  folder.store(key, *cubin);
  return module;
}

} // namespace ravel::jit
