#include "lib/data.h"

#include <ravel/array.h>

namespace ravel {

using namespace detail;

Array::Array(std::shared_ptr<const ArrayData> data) : data_(std::move(data)) {}

Type Array::type() const { return data_->layout->type; }
const LayoutNode &Array::layout_tree() const { return *data_->layout; }
std::int64_t Array::size() const { return shape().front(); }

std::vector<std::int64_t> Array::shape() const {
  const Data data(*data_);
  return data.shape(data.layout(), data.root());
}

bool Array::is_on(Device device) const {
  bool all = true;
  for_each_node(*data_->layout, [&](const LayoutNode &node) {
    all &= node.type.kind() != Kind::scalar || &Data(*data_).space_of(node.site) == &device.memory();
  });
  return all;
}

} // namespace ravel
