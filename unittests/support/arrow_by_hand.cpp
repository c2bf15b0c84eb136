#include "unittests/support/arrow_by_hand.h"

#include <algorithm>
#include <cerrno>
#include <deque>

namespace ravel::test {
namespace {

Bytes bitmap_of(std::string_view digits) {
  Bytes bits((digits.size() + 7) / 8);
  for (std::size_t i = 0; i < digits.size(); ++i)
    bits[i / 8] |= (digits[i] == '1' ? 1 : 0) << i % 8;
  return bits;
}

template <class Struct> struct Tree {
  explicit Tree(Handmade made) : root(std::move(made)) { ++unreleased_handmade; }
  Tree(const Tree &) = delete;
  Tree &operator=(const Tree &) = delete;
  ~Tree() { --unreleased_handmade; }

  void describe(const Handmade &made, ArrowSchema &out) {
    out = {made.format.c_str(),
           made.name.c_str(),
           made.metadata.empty() ? nullptr : made.metadata.data(),
           ARROW_FLAG_NULLABLE,
           0,
           nullptr,
           nullptr,
           nullptr,
           nullptr};
  }

  void describe(const Handmade &made, ArrowArray &out) {
    std::vector<const void *> &own = buffers.emplace_back();
    for (const Bytes &buffer : made.buffers)
      own.push_back(buffer.empty() ? nullptr : buffer.data());
    out = {made.length, made.null_count, made.offset, std::ssize(own), 0,
           own.data(),  nullptr,         nullptr,     nullptr,         nullptr};
  }

  void fill(const Handmade &made, Struct &out) {
    describe(made, out);
    std::vector<Struct *> &own = pointers.emplace_back();
    for (const Handmade &child : made.children)
      fill(child, *own.emplace_back(&nodes.emplace_back()));
    out.n_children = made.has_dictionary ? 0 : std::ssize(own);
    out.children = own.data();
    out.dictionary = made.has_dictionary ? own.front() : nullptr;
    out.release = [](Struct *self) {
      delete static_cast<Tree *>(self->private_data);
      self->release = nullptr;
    };
  }

  Handmade root;
  std::deque<Struct> nodes;
  std::deque<std::vector<Struct *>> pointers;
  std::deque<std::vector<const void *>> buffers;
};

template <class Struct> void produce(const Handmade &made, Struct &out) {
  auto tree = std::make_unique<Tree<Struct>>(made);
  tree->fill(tree->root, out);
  out.private_data = tree.release();
}

struct Source {
  Handmade type;
  std::vector<Handmade> chunks;
  std::string error;
  std::size_t next = 0;

  static Source &of(ArrowArrayStream *stream) { return *static_cast<Source *>(stream->private_data); }
};

} // namespace

Handmade Handmade::named(std::string new_name) const {
  Handmade made = *this;
  made.name = std::move(new_name);
  return made;
}

Handmade Handmade::sliced(std::int64_t begin, std::int64_t end) const {
  Handmade made = *this;
  made.offset += begin;
  made.length = end - begin;
  made.null_count = null_count == 0 ? 0 : -1;
  return made;
}

Handmade Handmade::with_validity(std::string_view valid) const {
  Handmade made = *this;
  made.buffers.front() = bitmap_of(valid);
  made.null_count = std::ranges::count(valid, '0');
  return made;
}

Handmade Handmade::with_metadata(const std::string &key, const std::string &value) const {
  const auto word = [](std::size_t number) { return std::string{static_cast<char>(number), 0, 0, 0}; };
  Handmade made = *this;
  made.metadata = word(1) + word(key.size()) + key + word(value.size()) + value;
  return made;
}

Handmade bools(std::string_view digits) { return {"b", std::ssize(digits), {{}, bitmap_of(digits)}}; }

Handmade strings(const std::vector<std::string> &texts, std::string format) {
  std::vector<int> offsets{0};
  Bytes bytes;
  for (const std::string &text : texts) {
    bytes.insert(bytes.end(), text.begin(), text.end());
    offsets.push_back(static_cast<int>(bytes.size()));
  }
  return {std::move(format), std::ssize(texts), {{}, bytes_of(offsets), bytes}};
}

Handmade list_of(const std::vector<int> &offsets, const Handmade &items) {
  return {"+l", std::ssize(offsets) - 1, {{}, bytes_of(offsets)}, {items.named("item")}};
}

Handmade fixed_list_of(int size, const Handmade &items) {
  return {"+w:" + std::to_string(size), items.length / size, {{}}, {items.named("item")}};
}

Handmade struct_of(const std::vector<Handmade> &fields) { return {"+s", fields.front().length, {{}}, fields}; }

Handmade dictionary_of(const std::vector<std::int8_t> &indices, const Handmade &values) {
  Handmade made = numbers("c", indices);
  made.children = {values};
  made.has_dictionary = true;
  return made;
}

Exchanged::Exchanged(const Handmade &made) : Exchanged() {
  produce(made, schema);
  produce(made, array);
}

Exchanged::~Exchanged() {
  if (schema.release)
    schema.release(&schema);
  if (array.release)
    array.release(&array);
}

ArrowArrayStream stream_of(const Handmade &type, std::vector<Handmade> chunks, std::string error) {
  auto *const source = new Source{type, std::move(chunks), std::move(error)};
  ++unreleased_handmade;
  return {.get_schema =
              [](ArrowArrayStream *stream, ArrowSchema *out) {
                produce(Source::of(stream).type, *out);
                return 0;
              },
          .get_next =
              [](ArrowArrayStream *stream, ArrowArray *out) {
                Source &self = Source::of(stream);
                *out = {};
                if (self.next == self.chunks.size())
                  return self.error.empty() ? 0 : EIO;
                produce(self.chunks[self.next++], *out);
                return 0;
              },
          .get_last_error = [](ArrowArrayStream *stream) { return Source::of(stream).error.c_str(); },
          .release =
              [](ArrowArrayStream *stream) {
                delete &Source::of(stream);
                --unreleased_handmade;
                stream->release = nullptr;
              },
          .private_data = source};
}

std::string outline(const ArrowSchema &schema) {
  std::string text = schema.format;
  for (std::int64_t i = 0; i < schema.n_children; ++i)
    text += (i == 0 ? "<" : ",") + std::string(schema.children[i]->name) + ":" + outline(*schema.children[i]);
  return schema.dictionary ? text + "{" + outline(*schema.dictionary) + "}" : text + (schema.n_children > 0 ? ">" : "");
}

} // namespace ravel::test
