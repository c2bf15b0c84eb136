#pragma once

// Arrow arrays as another library would hand them over, built with none of Ravel's code.

#include <ravel/arrow.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <string>

namespace ravel::test {

using Bytes = std::vector<std::uint8_t>;

/// A field and its data. An empty buffer goes over as a null pointer.
struct Handmade {
  std::string format;
  std::int64_t length = 0;
  std::vector<Bytes> buffers{};
  std::vector<Handmade> children{};
  std::string name{};
  std::string metadata{};
  std::int64_t offset = 0;
  std::int64_t null_count = 0;
  bool has_dictionary = false; ///< as its one child

  Handmade named(std::string new_name) const;
  Handmade sliced(std::int64_t begin, std::int64_t end) const;
  /// Entry `i` is null where `valid[i]` is '0'.
  Handmade with_validity(std::string_view valid) const;
  Handmade with_metadata(const std::string &key, const std::string &value) const;
};

template <class T> Bytes bytes_of(const std::vector<T> &values) {
  const auto *first = reinterpret_cast<const std::uint8_t *>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

template <class T> Handmade numbers(std::string format, const std::vector<T> &values) {
  return {std::move(format), std::ssize(values), {{}, bytes_of(values)}};
}

inline Handmade ints(const std::vector<int> &values) { return numbers("i", values); }
Handmade bools(std::string_view digits);
Handmade strings(const std::vector<std::string> &texts, std::string format = "u");
Handmade list_of(const std::vector<int> &offsets, const Handmade &items);
Handmade fixed_list_of(int size, const Handmade &items);
Handmade struct_of(const std::vector<Handmade> &fields);
Handmade dictionary_of(const std::vector<std::int8_t> &indices, const Handmade &values);

/// The interface's two structs. What is not moved out is released with this.
struct Exchanged {
  Exchanged() = default;
  explicit Exchanged(const Handmade &made);
  explicit Exchanged(const Array &from) { to_arrow(from, schema, array); }
  Exchanged(const Exchanged &) = delete;
  Exchanged &operator=(const Exchanged &) = delete;
  ~Exchanged();

  Array import() { return from_arrow(schema, array); }

  ArrowSchema schema{};
  ArrowArray array{};
};

inline Array imported(const Handmade &made) { return Exchanged(made).import(); }

/// After the chunks it fails with `error`, if there is one.
ArrowArrayStream stream_of(const Handmade &type, std::vector<Handmade> chunks, std::string error = {});

/// The handmade arrays, schemas and streams that have not been released.
inline std::atomic<int> unreleased_handmade = 0;

/// Formats and names, as in `+s<x:g,y:g>`.
std::string outline(const ArrowSchema &schema);

} // namespace ravel::test
