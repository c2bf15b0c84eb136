#include "lib/formats/encoding.h"

#include "lib/diagnostics.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

namespace ravel::detail {
namespace {

/// The number of bytes in the first character, or 0 if it is invalid.
std::size_t character_length(std::string_view bytes) {
  if (static_cast<unsigned char>(bytes.front()) < 0x80)
    return 1;
  for (std::size_t length = 2; length <= std::min<std::size_t>(4, bytes.size()); ++length)
    if (simdjson::validate_utf8(bytes.substr(0, length)))
      return length;
  return 0;
}

} // namespace

std::size_t valid_utf8_length(std::string_view bytes) {
  if (simdjson::validate_utf8(bytes))
    return bytes.size();
  std::size_t valid = 0;
  while (const std::size_t length = character_length(bytes.substr(valid)))
    valid += length;
  return valid;
}

std::string printable(std::string_view bytes, std::size_t limit) {
  std::string shown;
  while (!bytes.empty() && shown.size() < limit) {
    const std::size_t length = character_length(bytes);
    const bool is_control = length == 1 && bytes.front() < ' ' && bytes.front() != '\t';
    shown += length == 0 || is_control ? "?" : bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return bytes.empty() ? shown : shown + "...";
}

Recoder::Recoder(const char *from, const char *to) : state_(iconv_open(to, from)) {
  if (state_ == reinterpret_cast<iconv_t>(-1))
    fail(Fault::file, fmt::format("this system cannot convert text from {} to {}", from, to));
}

Recoder::~Recoder() { iconv_close(state_); }

std::optional<std::string> Recoder::convert(std::string_view bytes) {
  // No character takes more than four bytes in any Unicode encoding.
  std::string converted(4 * bytes.size(), '\0');
  char *from = const_cast<char *>(bytes.data());
  char *to = converted.data();
  std::size_t unread = bytes.size();
  std::size_t room = converted.size();
  if (iconv(state_, &from, &unread, &to, &room) == static_cast<std::size_t>(-1))
    return std::nullopt;
  converted.resize(converted.size() - room);
  return converted;
}

} // namespace ravel::detail
