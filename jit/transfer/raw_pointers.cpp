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

/// Where a span or view leads, or null if it is empty.
const void *items_of(const Data &data, const LayoutNode &node) {
  return data.run_count(node, data.root()) > 0 ? pointer_at(data.read(*node.pointer, data.root())) : nullptr;
}

std::optional<Diagnostic> fault_unless_on_host(const void *items) {
  const MemorySpace &space = items ? space_holding(items) : host_memory();
  if (&space == &host_memory())
    return std::nullopt;
  return Diagnostic{.fault = Fault::memory_space,
                    .reason =
                        fmt::format("points to the memory of {}, but a container must be on the host", space.name()),
                    .advice = "make an Array of it with ravel::wrap"};
}

} // namespace

bool jit::is_raw_pointer(const LayoutNode &node) {
  return is_sequence(node.type) && node.pointer && !node.owns_items && !node.nested;
}

void jit::expect_host_pointers(const Data &data, std::string_view name) {
  for_each_node(data.layout(), [&](const LayoutNode &node) {
    if (std::optional fault = is_raw_pointer(node) ? fault_unless_on_host(items_of(data, node)) : std::nullopt) {
      fault->path = std::string(name) + node.path;
      throw Error(std::move(*fault));
    }
  });
}

std::optional<Diagnostic> jit::find_device_pointer(const Data &data, const LayoutNode &node) {
  thread_local std::array<const void *, 31> on_host{};
  const void *items = items_of(data, node);
  const void *&known = on_host[reinterpret_cast<std::uintptr_t>(items) % on_host.size()];
  if (known == items)
    return std::nullopt;
  std::optional<Diagnostic> fault = fault_unless_on_host(items);
  known = fault ? nullptr : items;
  return fault;
}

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
