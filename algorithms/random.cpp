#include "algorithms/rows.h"
#include "lib/allocation.h"

#include <ravel/random.h>

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

Array random(Device device, Type element, const std::vector<std::int64_t> &shape, std::uint64_t seed) {
  static const Kernel kernel("random", {"result", "seed"}, [](Value out, Value key) {
    parallel(out.size(), [&](Value index) { out[index] = random(out.type().element(), index, key); });
  });
  if (!array_type(element, shape).element().is_plain())
    fail(Fault::type, fmt::format("{} is not a plain type", element.text()), "unflatten random items into rows");
  const Outline outline(shape);
  Array items = uninitialized(device, element, {outline.count});
  kernel(std::move(device), items, seed);
  return outline.around(items);
}

} // namespace ravel
