#pragma once

#include <string_view>

namespace ptxsim {

/// Splits PTX into words (names, numbers, directives, opcodes with their modifiers), strings and punctuation.
class Lexer {
public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  /// The next token, which is empty at the end of the text.
  std::string_view peek();
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Drops what is left of the line of the token just taken.
  void skip_line();

  /// The line of the token last taken.
  int line() const { return taken_line_; }

private:
  void skip_blanks();
  void advance(std::size_t count);

  std::string_view rest_, token_;
  int line_ = 1, taken_line_ = 1;
};

} // namespace ptxsim
