#include "jit/cache/disk_cache.h"

#include "jit/cache/code_key.h"

namespace ravel::jit {

Compilation find_or_generate(const Program &program, const Machine &machine, FunctionRef<std::string()> generate,
                             std::string_view form) {
  if (!program.options.disk_cache)
    return {generate()};
  const CacheFolder folder;
  if (!folder.is_usable())
    return {generate()};
  const Digest key = code_key(program, machine, form);
  if (std::optional<std::string> stored = folder.find(key))
    return {std::move(*stored), true};
  std::string code = generate();
  folder.store(key, code);
  return {std::move(code)};
}

} // namespace ravel::jit
