#pragma once

#include <memory>
#include <string>
#include <vector>

namespace ravel::jit {

/// An object file linked into this process by ORC. Dropping `owner` frees its memory.
struct LoadedObject {
  std::shared_ptr<void> owner;
  std::vector<void *> addresses; ///< of the symbols asked for
};

LoadedObject load_object(const std::string &object, const std::vector<std::string> &symbols);

} // namespace ravel::jit
