#include "lib/data.h"

#include <ravel/inspect.h>

namespace ravel {

std::string draw_layout(const Argument &data, std::string_view name) {
  std::string text;
  detail::for_each_node(data.layout_tree(), [&](const detail::LayoutNode &node) {
    text += std::string(name) + node.path + ": " + node.type.text() + "\n";
  });
  return text;
}

} // namespace ravel
