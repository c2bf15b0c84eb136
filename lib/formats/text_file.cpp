#include "lib/formats/text_file.h"

#include "lib/diagnostics.h"
#include "lib/formats/encoding.h"
#include "lib/memory.h"

#include <algorithm>
#include <cstring>

namespace ravel::detail {

TextFile::TextFile(const InputFile &file, std::size_t padding) : padding_(padding) {
  file.read(0, allocate(file.size()), file.size());
  if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff"))
    convert_from_utf16();
  if (text_.starts_with(byte_order_mark))
    text_.remove_prefix(byte_order_mark.size());
}

char *TextFile::allocate(std::size_t bytes) {
  memory_ = host_memory().allocate(bytes + padding_);
  char *const start = static_cast<char *>(memory_.get());
  std::memset(start + bytes, 0, padding_);
  text_ = {start, bytes};
  return start;
}

// Windows PowerShell writes it.
void TextFile::convert_from_utf16() {
  const std::optional<std::string> converted = Recoder("UTF-16", "UTF-8").convert(text_);
  if (!converted)
    fail(Fault::file, "it starts like UTF-16 text, but is not", "save it as UTF-8");
  std::ranges::copy(*converted, allocate(converted->size()));
}

void TextFile::locate(Diagnostic &diagnostic, const char *place) const {
  const std::string_view before(text_.begin(), place);
  const std::size_t line_start = before.rfind(line_break()) + 1;
  const std::size_t line_end = std::min(text_.find_first_of("\r\n", before.size()), text_.size());
  const std::string_view lead = before.substr(line_start);
  diagnostic.line = 1 + std::ranges::count(before, line_break());
  diagnostic.column = 1 + character_count(lead);
  // A file may be one line of any length, and a report shows only the part around the column.
  constexpr std::size_t kept_after = 400;
  diagnostic.source_line = printable(text_.substr(line_start, line_end - line_start), lead.size() + kept_after);
}

} // namespace ravel::detail
