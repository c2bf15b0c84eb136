#include "lib/exchange/arrow_outgoing.h"

#include "lib/data.h"
#include "lib/exchange/arrow_entries.h"

#include <fmt/format.h>

#include <bit>
#include <cerrno>

namespace ravel::detail {
namespace {

/// The private data of an array or a schema. Each child has its own, so the consumer may move it out.
template <class Struct, class Contents> struct Node {
  Contents contents;
  std::vector<Held<Struct>> children;
  std::vector<Struct *> pointers;

  template <class Parts> void adopt(Parts &&parts) {
    children.resize(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      hand_over(std::move(parts[i]), children[i].value);
      pointers.push_back(&children[i].value);
    }
  }

  /// Sets the members that both structs have, and passes this to `out`.
  void complete(Struct &out, bool has_dictionary) {
    out.n_children = has_dictionary ? 0 : std::ssize(pointers);
    out.children = out.n_children == 0 ? nullptr : pointers.data();
    out.dictionary = has_dictionary ? pointers.front() : nullptr;
    out.private_data = this;
    out.release = [](Struct *self) {
      delete static_cast<Node *>(self->private_data);
      self->release = nullptr;
    };
  }
};

struct Stream {
  ArrowField field;
  std::vector<Held<ArrowArray>> chunks;
  std::size_t next = 0;

  static Stream &of(ArrowArrayStream *stream) { return *static_cast<Stream *>(stream->private_data); }

  static int get_schema(ArrowArrayStream *stream, ArrowSchema *out) {
    try {
      hand_over(of(stream).field, *out);
      return 0;
    } catch (const std::bad_alloc &) {
      return ENOMEM;
    }
  }

  static int get_next(ArrowArrayStream *stream, ArrowArray *out) {
    Stream &self = of(stream);
    *out = self.next < self.chunks.size() ? self.chunks[self.next++].take() : ArrowArray{};
    return 0;
  }

  static void release(ArrowArrayStream *stream) {
    delete &of(stream);
    stream->release = nullptr;
  }
};

using EntryAt = FunctionRef<std::string_view(std::int64_t)>;

void copy_to(void *place, std::string_view bytes) { std::ranges::copy(bytes, static_cast<char *>(place)); }

void add_bytes_between_offsets(Outgoing &array, const ArrowField &field, EntryAt entry) {
  std::int64_t size = 0;
  array.add_offsets(field, array.length + 1,
                    [&](std::int64_t i) { return size += i > 0 ? std::ssize(entry(i - 1)) : 0; });
  std::uint8_t *next = array.add_buffer(size);
  for (std::int64_t i = 0; i < array.length; ++i) {
    const std::string_view bytes = entry(i);
    copy_to(std::exchange(next, next + bytes.size()), bytes);
  }
}

void add_views(Outgoing &array, const ArrowField &field, EntryAt entry) {
  auto *views = reinterpret_cast<ByteView *>(array.add_buffer(array.length * field.width));
  std::vector<std::int64_t> sizes;
  for (std::int64_t i = 0; i < array.length; ++i) {
    const std::string_view bytes = entry(i);
    if (bytes.size() > INT32_MAX)
      refuse(field, Fault::too_large, fmt::format("row {} has {} bytes, too many for a view", i, bytes.size()));
    ByteView &view = views[i];
    view.length = static_cast<std::int32_t>(bytes.size());
    copy_to(reinterpret_cast<char *>(&view) + offsetof(ByteView, prefix), bytes.substr(0, ByteView::most_inline));
    if (view.length <= ByteView::most_inline)
      continue;
    if (sizes.empty() || sizes.back() + view.length > INT32_MAX)
      sizes.push_back(0);
    view.buffer = static_cast<std::int32_t>(sizes.size() - 1);
    view.offset = static_cast<std::int32_t>(std::exchange(sizes.back(), sizes.back() + view.length));
  }
  std::vector<std::uint8_t *> buffers;
  buffers.reserve(sizes.size());
  for (const std::int64_t size : sizes)
    buffers.push_back(array.add_buffer(size));
  for (std::int64_t i = 0; i < array.length; ++i)
    if (views[i].length > ByteView::most_inline)
      copy_to(buffers[views[i].buffer] + views[i].offset, entry(i));
  std::ranges::copy(sizes, reinterpret_cast<std::int64_t *>(array.add_buffer(8 * std::ssize(sizes))));
}

} // namespace

std::uint8_t *Outgoing::add_buffer(std::int64_t bytes) {
  const std::int64_t padded = round_up(bytes + 1, buffer_alignment);
  const std::shared_ptr<void> memory = host_memory().allocate(padded);
  host_memory().zero(address_of(memory.get()), padded);
  owners.push_back(memory);
  buffers.push_back(memory.get());
  return static_cast<std::uint8_t *>(memory.get());
}

void Outgoing::add_bits(FunctionRef<bool(std::int64_t)> is_set) {
  std::uint8_t *bits = add_buffer(divide_up(offset + length, 8));
  for (std::int64_t i = 0, at = offset; i < length; ++i, ++at)
    bits[at >> 3] |= (is_set(i) ? 1 : 0) << (at & 7);
}

void Outgoing::use_last_as_validity() {
  // It is padded, and has no bit set outside the entries.
  const auto *words = static_cast<const std::uint64_t *>(buffers.back());
  null_count = length;
  for (const std::uint64_t word : std::span(words, divide_up(offset + length, 64)))
    null_count -= std::popcount(word);
  buffers.front() = null_count > 0 ? words : nullptr;
  buffers.pop_back();
}

void Outgoing::add_offsets(const ArrowField &field, std::int64_t count,
                           FunctionRef<std::int64_t(std::int64_t)> offset_at) {
  const int size = size_of(field.scalar);
  const std::int64_t first = address_of(add_buffer(count * size));
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t value = offset_at(i);
    if (value > highest(field.scalar))
      refuse(field, Fault::too_large,
             fmt::format("has more items than the {} of its Arrow type can count", name_of(field.scalar)),
             "export it in several chunks");
    store_word(first + i * size, field.scalar, value);
  }
}

Outgoing array_of_bytes(const ArrowField &field, std::int64_t count, EntryAt entry) {
  Outgoing array{.length = count, .buffers = {nullptr}};
  if (field.form == ArrowForm::bytes) {
    add_bytes_between_offsets(array, field, entry);
  } else if (field.form == ArrowForm::byte_views) {
    add_views(array, field, entry);
  } else {
    std::uint8_t *values = array.add_buffer(checked_product(count, field.width));
    for (std::int64_t i = 0; i < count; ++i)
      copy_to(values + i * field.width, entry(i));
  }
  return array;
}

void hand_over(Outgoing array, ArrowArray &out) {
  auto node = std::make_unique<Node<ArrowArray, Outgoing>>();
  node->adopt(std::exchange(array.children, {}));
  Outgoing &own = node->contents = std::move(array);
  // Consumers take a null pointer for a missing list of buffers, even an empty one.
  own.buffers.reserve(1);
  out.length = own.length;
  out.null_count = own.null_count;
  out.offset = own.offset;
  out.n_buffers = std::ssize(own.buffers);
  out.buffers = own.buffers.data();
  node.release()->complete(out, own.has_dictionary);
}

void hand_over(const ArrowField &field, ArrowSchema &out) {
  auto node = std::make_unique<Node<ArrowSchema, std::array<std::string, 3>>>();
  node->adopt(field.children);
  const auto &[format, name, metadata] = node->contents = {field.format, field.name, field.metadata};
  out.format = format.c_str();
  out.name = name.c_str();
  out.metadata = metadata.empty() ? nullptr : metadata.data();
  out.flags = field.flags;
  node.release()->complete(out, field.form == ArrowForm::dictionary);
}

void hand_over(ArrowField field, std::vector<Outgoing> chunks, ArrowArrayStream &out) {
  auto stream = std::make_unique<Stream>(Stream{std::move(field), {}});
  for (Outgoing &chunk : chunks)
    hand_over(std::move(chunk), stream->chunks.emplace_back().value);
  out = {&Stream::get_schema, &Stream::get_next, [](ArrowArrayStream *) -> const char * { return nullptr; },
         &Stream::release, stream.release()};
}

} // namespace ravel::detail
