#pragma once

// Exchange with any library that speaks Apache Arrow's C data interface. Nothing of Arrow is needed to build or run.

#include <ravel/array.h>

#include <cstdint>
#include <vector>

// The interface fixes these definitions, and the guards that let several libraries each have them.
// NOLINTBEGIN(modernize-macro-to-enum)
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};

#endif
}
// NOLINTEND(modernize-macro-to-enum)

namespace ravel {

/// A read-only list over the buffers of `array`, with no copy. A field is an option only where it holds a null.
/// `array` is moved in, and released when the last `Array` that shares it goes. If this throws, it is still the
/// caller's, as the schema always is.
RAVEL_API Array from_arrow(const ArrowSchema &schema, ArrowArray &array);

/// Every chunk, with no copy and all of one type. A stream without any gives one empty array.
/// The stream is released, unless this throws.
RAVEL_API std::vector<Array> from_arrow(ArrowArrayStream &stream);

/// Fills `schema` and `out`, which the caller then releases, or leaves both alone and throws. `out` keeps alive and
/// shares each buffer that is laid out as Arrow wants it. The others are copied now, and so is all borrowed memory.
RAVEL_API void to_arrow(const Array &array, ArrowSchema &schema, ArrowArray &out);

/// The same for one or more arrays of one type.
RAVEL_API void to_arrow(std::vector<Array> chunks, ArrowArrayStream &out);

} // namespace ravel
