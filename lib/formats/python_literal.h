#pragma once

// The part of Python's syntax that the header of a .npy file is written in.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ravel::detail {

struct PythonLiteral {
  enum class Form : std::uint8_t { word, integer, string, tuple, list, dict };

  Form form = Form::word;
  std::int64_t offset = 0; ///< in the file
  std::int64_t integer = 0;
  std::string text{};                 ///< of a string in UTF-8, or of a word such as `True`
  std::vector<PythonLiteral> items{}; ///< a dict's keys and values alternate
};

/// `text` starts at `offset` in the file, and is Latin-1 unless `is_utf8`.
PythonLiteral parse_python_literal(std::string_view text, std::int64_t offset, bool is_utf8);

/// UTF-8 text in quotes.
std::string python_string(std::string_view text);

/// For a header that is wrong at that byte of the file.
[[noreturn]] void refuse_header(std::int64_t offset, std::string_view reason);

} // namespace ravel::detail
