#pragma once

// What the start of a .npy file says about the rest.

#include "lib/formats/file_io.h"

#include <ravel/layout.h>

#include <bit>

namespace ravel::detail {

static_assert(std::endian::native == std::endian::little, "the .npy code takes '<' to be the host's byte order");

/// How one element, or a part of one, is stored.
struct Dtype {
  enum class Form : std::uint8_t {
    scalar,
    bytes,    ///< a string, stored as u8[N] and padded with zeros
    unicode,  ///< a string, stored as u32[N] and padded with zeros
    unusable, ///< of a known size, so it can be skipped, but with no type that holds it
    record,
    subarray,
  };

  Form form;
  /// Together these describe the bytes of the file as they are.
  Type stored;
  Layout layout = Layout::aos();
  std::int64_t size;
  bool is_big_endian = false;
  std::vector<Dtype> parts{}; ///< one for each field of `stored`, or one for its elements
  std::string code{};         ///< NumPy's name for an unusable one
};

struct NpyHeader {
  Dtype dtype;
  /// Has at least one axis, and the file is long enough for it.
  std::vector<std::int64_t> shape;
  std::int64_t count;
  bool is_fortran_order;
  std::int64_t data_offset;
};

NpyHeader read_npy_header(const InputFile &file);

/// `descr` is the dtype as a Python literal.
std::string npy_header_bytes(std::string_view descr, const std::vector<std::int64_t> &shape);

/// The type that holds these values in a file. NumPy has no bf16.
constexpr Scalar saved_as(Scalar type) { return type == Scalar::bf16 ? Scalar::f32 : type; }

/// Such as `<f4`.
std::string dtype_code(Scalar type);

/// Such as `(3,)`.
std::string shape_text(const std::vector<std::int64_t> &shape);

} // namespace ravel::detail
