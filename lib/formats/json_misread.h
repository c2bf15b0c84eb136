#pragma once

#include <string>

namespace ravel::detail {

/// A fault in JSON on its way out of the reader. Each level that it passes adds its step to the path, so that reading
/// a good file keeps track of no place.
struct Misread {
  std::string reason;
  std::string advice;
  const char *place = nullptr; ///< in the text; the start of the innermost value unless the thrower knows better
  std::string path{};
};

} // namespace ravel::detail
