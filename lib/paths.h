#pragma once

#include "lib/type_node.h"

namespace ravel::detail {

/// The path of child `position` of something at `path`. An option's value has the path of the option itself.
inline std::string child_path(const std::string &path, Type parent, std::size_t position) {
  if (parent.rank() > 0)
    return path + "[]";
  return is_option(parent) && position == 1 ? path : path + "." + parent.fields()[position].name;
}

} // namespace ravel::detail
