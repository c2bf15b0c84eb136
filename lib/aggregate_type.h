#pragma once

#include <ravel/type.h>

namespace ravel::detail {

/// A record, or a tuple if there are no names.
inline Type aggregate_type(const std::vector<std::string> &names, const std::vector<Type> &members) {
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (const std::string &name : names)
    fields.push_back({name, members[fields.size()]});
  return names.empty() ? Type::tuple(members) : Type::record(std::move(fields));
}

} // namespace ravel::detail
