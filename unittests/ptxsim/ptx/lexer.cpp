#include "ptx/lexer.h"

#include "error.h"

#include <algorithm>

namespace ptxsim {
namespace {

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         c == '%' || c == '.';
}

std::size_t length_through(std::string_view text, std::size_t start, std::string_view closer) {
  const std::size_t end = text.find(closer, start);
  if (end == std::string_view::npos)
    reject("missing {}", closer);
  return end + closer.size();
}

std::size_t token_length(std::string_view text) {
  if (text.front() == '"')
    return length_through(text, 1, "\"");
  return std::max<std::size_t>(1, std::ranges::find_if_not(text, is_word_character) - text.begin());
}

} // namespace

void Lexer::advance(std::size_t count) {
  for (const char c : rest_.substr(0, count)) {
    line_ += c == '\n';
    if (static_cast<unsigned char>(c) > 127) {
      taken_line_ = line_;
      reject("a byte that is not ASCII");
    }
  }
  rest_.remove_prefix(std::min(count, rest_.size()));
}

void Lexer::skip_line() { advance(rest_.find('\n')); }

void Lexer::skip_blanks() {
  while (true) {
    advance(rest_.find_first_not_of(" \t\r\n"));
    if (rest_.starts_with("//"))
      skip_line();
    else if (rest_.starts_with("/*"))
      advance(length_through(rest_, 2, "*/"));
    else
      return;
  }
}

std::string_view Lexer::peek() {
  if (token_.empty()) {
    skip_blanks();
    if (!rest_.empty())
      token_ = rest_.substr(0, token_length(rest_));
    advance(token_.size());
  }
  return token_;
}

std::string_view Lexer::take() {
  const std::string_view token = peek();
  taken_line_ = line_;
  if (token.empty())
    reject("the text ends too early");
  token_ = {};
  return token;
}

bool Lexer::accept(std::string_view token) {
  if (peek() != token)
    return false;
  take();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (const std::string_view found = take(); found != token)
    reject("expected '{}' but found '{}'", token, found);
}

} // namespace ptxsim
