#pragma once

#include "lib/formats/file_io.h"

#include <ravel/error.h>

#include <memory>

namespace ravel::detail {

/// The whole of a text file as UTF-8, without its byte order mark.
class TextFile {
public:
  /// At least `padding` zero bytes follow the text.
  TextFile(const InputFile &file, std::size_t padding);

  std::string_view text() const { return text_; }
  /// A line feed, or a carriage return in a file that has none, as old Macs wrote them.
  char line_break() const { return text_.find('\n') == std::string_view::npos ? '\r' : '\n'; }
  /// Sets the line, column and source line of a diagnostic about a place in the text, or at its end.
  void locate(Diagnostic &diagnostic, const char *place) const;

private:
  char *allocate(std::size_t bytes);
  void convert_from_utf16();

  std::size_t padding_;
  std::shared_ptr<void> memory_;
  std::string_view text_;
};

} // namespace ravel::detail
