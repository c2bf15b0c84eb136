#pragma once

#include "kernels-ir/language/syntax.h"

namespace ravel::language {

struct Token {
  enum class Kind : std::uint8_t { name, keyword, number, string, symbol, command, flag, newline, end };
  Kind kind;
  Position at;
  std::string text{};
  Scalar type = Scalar::i64;
  std::int64_t bits = 0;
};

inline constexpr std::string_view keywords[] = {"assert", "break",    "const",  "continue", "else",   "false", "fn",
                                                "for",    "if",       "in",     "inf",      "kernel", "let",   "nan",
                                                "null",   "parallel", "return", "true",     "type",   "var",   "while"};

inline bool is_name_byte(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') || byte == '_' ||
         (byte & 0x80) != 0;
}

/// The last one is `end`.
std::vector<Token> tokenize(const Source &source);

} // namespace ravel::language
