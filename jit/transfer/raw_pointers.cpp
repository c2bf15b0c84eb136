// The application's pointers may lead to a GPU, whether it says so or not.

#include "jit/transfer/raw_pointers.h"

#include "lib/borrow.h"

#include <ravel/memory.h>

#include <fmt/format.h>

namespace ravel {

using namespace detail;

namespace {

/// The host can use managed memory, so that counts as the host's.
MemorySpace &space_holding(const void *pointer) {
  const Residence found = locate(pointer);
  return found.kind == MemoryKind::device && found.gpu ? found.gpu->memory() : host_memory();
}

void expect_on_host(const Data &data, const LayoutNode &node, std::string_view name) {
  if (!node.needs_structure_check || node.nested)
    return;
  if (!is_sequence(node.type)) {
    for (const LayoutNode &field : node.children)
      expect_on_host(data, field, name);
  } else if (node.pointer && !node.owns_items && data.run_count(node, data.root()) > 0) {
    const MemorySpace &space = space_holding(pointer_at(data.read(*node.pointer, data.root())));
    if (&space != &host_memory())
      throw Error(
          {.fault = Fault::memory_space,
           .reason = fmt::format("points to the memory of {}, but a container must be on the host", space.name()),
           .advice = "make an Array of it with ravel::wrap",
           .path = std::string(name) + node.path});
  }
}

} // namespace

void jit::expect_host_pointers(const Data &data, std::string_view name) { expect_on_host(data, data.layout(), name); }

Array view(const Argument &container) {
  jit::expect_host_pointers(Data(container), "container");
  return borrow_container(container);
}

Array columns(const Argument &struct_of_columns) {
  jit::expect_host_pointers(Data(struct_of_columns), "columns");
  return borrow_columns(struct_of_columns);
}

Array wrap(Type element, const Layout &layout, const std::vector<void *> &buffers,
           const std::vector<std::int64_t> &shape, const WrapOptions &options) {
  return borrow_buffers(element, layout, buffers, shape, options,
                        [](const void *pointer) -> MemorySpace & { return space_holding(pointer); });
}

} // namespace ravel
