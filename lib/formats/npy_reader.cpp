#include "lib/allocation.h"
#include "lib/borrow.h"
#include "lib/formats/npy.h"
#include "lib/formats/npy_conversion.h"

#include <algorithm>

namespace ravel::detail {
namespace {

bool has_big_endian(const Dtype &dtype) {
  return dtype.is_big_endian || std::ranges::any_of(dtype.parts, has_big_endian);
}

void swap_bytes(const Data &data, const Dtype &dtype, const LayoutNode &node, const Run &items) {
  if (!has_big_endian(dtype))
    return;
  if (node.is_leaf()) {
    const int size = size_of(node.type.scalar());
    for (std::int64_t i = 0; i < items.count; ++i) {
      const std::int64_t address = data.locate(node.site, items[i]);
      const std::uint64_t swapped = __builtin_bswap64(load_word(address, node.type.scalar())) >> (64 - 8 * size);
      store_word(address, node.type.scalar(), static_cast<std::int64_t>(swapped));
    }
  } else if (node.type.kind() == Kind::fixed_array) {
    data.for_each_element(node, items.first, [&](const HostCursor &first) {
      swap_bytes(data, dtype.parts.front(), node.element(), {first, items.step, items.count});
    });
  } else {
    for (std::size_t i = 0; i < dtype.parts.size(); ++i)
      swap_bytes(data, dtype.parts[i], node.children[i], items);
  }
}

/// In items; empty for row-major.
std::vector<std::int64_t> strides_of(const NpyHeader &header) {
  if (!header.is_fortran_order || header.shape.size() == 1)
    return {};
  std::vector<std::int64_t> strides{1};
  for (std::size_t axis = 1; axis < header.shape.size(); ++axis)
    strides.push_back(strides.back() * header.shape[axis - 1]);
  return strides;
}

/// The file's data in memory of the array's own. A mapping would be quicker, but would change with the file.
Array read_stored(const InputFile &file, const NpyHeader &header) {
  const Dtype &dtype = header.dtype;
  const std::int64_t bytes = header.count * dtype.size;
  const std::shared_ptr<void> memory = host_memory().allocate(bytes);
  file.read(header.data_offset, memory.get(), bytes);

  // A record without fields has no buffer.
  const std::size_t buffers =
      plan_layout(array_type(dtype.stored, header.shape), dtype.layout, {.borrowed = true}).buffers.size();
  const Array stored =
      borrow_buffers(dtype.stored, dtype.layout, std::vector(buffers, memory.get()), header.shape,
                     {.strides = strides_of(header)}, [](const void *) -> MemorySpace & { return host_memory(); });
  auto array = std::make_shared<ArrayData>(stored.data());
  for_each_node(*array->layout, [&](const LayoutNode &node) {
    if (node.is_leaf())
      array->buffers[node.site.slot].owner = memory;
  });
  if (const Data data(*array); header.count > 0)
    swap_bytes(data, dtype, data.layout().element(), {data.root(), 1, header.count});
  return Array(std::move(array));
}

} // namespace

Array read_npy(const InputFile &file, std::optional<Type> element) {
  const NpyHeader header = read_npy_header(file);
  const Type type = element ? *element : natural_type(header.dtype);
  const Array stored = read_stored(file, header);
  const bool is_as_stored = type == header.dtype.stored && natural_type(header.dtype) == type;
  return is_as_stored ? stored : convert_npy(header, stored, type);
}

} // namespace ravel::detail
