#pragma once

// Bytes as text.

#include "lib/utf8.h"

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

namespace ravel::detail {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The number of bytes before the first that is not valid UTF-8.
std::size_t valid_utf8_length(std::string_view bytes);

/// About the first `limit` bytes, fit for a message: `?` stands for each control character and invalid byte.
std::string printable(std::string_view bytes, std::size_t limit = 60);

/// Converts between two encodings that `iconv` knows.
class Recoder {
public:
  Recoder(const char *from, const char *to);
  Recoder(const Recoder &) = delete;
  Recoder &operator=(const Recoder &) = delete;
  ~Recoder();

  /// Nothing if the bytes are not valid in their encoding.
  std::optional<std::string> convert(std::string_view bytes);

private:
  iconv_t state_;
};

} // namespace ravel::detail
