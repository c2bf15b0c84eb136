#include "lib/formats/python_literal.h"

#include "lib/diagnostics.h"
#include "lib/formats/encoding.h"
#include "lib/type_node.h"

#include <fmt/format.h>

#include <charconv>

namespace ravel::detail {
namespace {

using Form = PythonLiteral::Form;

class Parser {
public:
  Parser(std::string_view text, std::int64_t offset, bool is_utf8)
      : rest_(text), end_offset_(offset + std::ssize(text)), is_utf8_(is_utf8) {}

  PythonLiteral whole() {
    PythonLiteral result = literal(0);
    skip_space();
    if (!rest_.empty())
      refuse_header(offset(), "text follows the header's closing brace");
    return result;
  }

private:
  PythonLiteral literal(int depth) {
    // Each level of a dtype is a list and a tuple.
    if (depth > 2 * max_type_depth)
      refuse_header(offset(), fmt::format("the dtype is nested more than {} deep", max_type_depth));
    skip_space();
    PythonLiteral result{.offset = offset()};
    if (accept("("))
      items(result, Form::tuple, ")", depth);
    else if (accept("["))
      items(result, Form::list, "]", depth);
    else if (accept("{"))
      items(result, Form::dict, "}", depth);
    else if (accept("'") || accept("u'"))
      string(result, '\'');
    else if (accept("\"") || accept("u\""))
      string(result, '"');
    else
      word(result);
    return result;
  }

  void items(PythonLiteral &result, Form form, std::string_view closer, int depth) {
    result.form = form;
    while (!accept(closer)) {
      result.items.push_back(literal(depth + 1));
      if (form == Form::dict) {
        expect(":");
        result.items.push_back(literal(depth + 1));
      }
      if (!accept(","))
        return expect(closer);
    }
  }

  void word(PythonLiteral &result) {
    std::string_view text = rest_.substr(0, rest_.find_first_of(",:)]} \t\r\n"));
    if (text.empty())
      refuse_header(offset(), "a value is missing from the header");
    rest_.remove_prefix(text.size());
    result.text = text;
    // Python 2 marks long integers.
    text.remove_suffix(text.ends_with('L') ? 1 : 0);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), result.integer);
    if (error == std::errc() && end == text.data() + text.size())
      result.form = Form::integer;
  }

  void string(PythonLiteral &result, char quote) {
    result.form = Form::string;
    for (char byte = next(); byte != quote; byte = next()) {
      if (byte == '\\')
        result.text += character(escape());
      else if (is_utf8_ || static_cast<unsigned char>(byte) < 0x80)
        result.text += byte;
      else
        result.text += character(static_cast<unsigned char>(byte));
    }
    if (valid_utf8_length(result.text) < result.text.size())
      refuse_header(result.offset, "a string in the header is not UTF-8");
  }

  /// Those that `repr` writes.
  std::uint32_t escape() {
    switch (const char letter = next()) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'x': return hexadecimal(2);
    case 'u': return hexadecimal(4);
    case 'U': return hexadecimal(8);
    case '\\':
    case '\'':
    case '"': return letter;
    default: refuse_header(offset() - 2, "a string in the header has an unknown escape");
    }
  }

  std::uint32_t hexadecimal(std::size_t count) {
    const std::string_view digits = rest_.substr(0, count);
    std::uint32_t code = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr - digits.data() !=
        static_cast<std::ptrdiff_t>(count))
      refuse_header(offset(), "an escape in the header has too few digits");
    rest_.remove_prefix(count);
    return code;
  }

  std::string character(std::uint32_t code) const {
    const auto text = Recoder("UTF-32LE", "UTF-8").convert({reinterpret_cast<const char *>(&code), sizeof code});
    if (!text)
      refuse_header(offset(), "an escape in the header is not a character");
    return *text;
  }

  char next() {
    if (rest_.empty())
      refuse_header(offset(), "the header ends inside a string");
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      refuse_header(offset(), fmt::format("expected '{}' in the header", token));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
  std::int64_t offset() const { return end_offset_ - std::ssize(rest_); }

  std::string_view rest_;
  std::int64_t end_offset_;
  bool is_utf8_;
};

} // namespace

PythonLiteral parse_python_literal(std::string_view text, std::int64_t offset, bool is_utf8) {
  return Parser(text, offset, is_utf8).whole();
}

std::string python_string(std::string_view text) {
  std::string quoted = "'";
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ' || byte == '\'' || byte == '\\')
      quoted += fmt::format("\\x{:02x}", int{byte});
    else
      quoted += byte;
  }
  return quoted + "'";
}

void refuse_header(std::int64_t offset, std::string_view reason) {
  fail(Fault::file, fmt::format("at byte {}, {}", offset, reason), "write the file again with numpy.save");
}

} // namespace ravel::detail
