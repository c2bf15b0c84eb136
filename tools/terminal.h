#pragma once

// What a stream's terminal, if it has one, can do.

#include <cstdio>
#include <string>
#include <string_view>

namespace ravel::tools {

bool is_terminal(std::FILE *stream);
/// Whether it is a terminal that understands escape sequences.
bool takes_escapes(std::FILE *stream);
/// In columns, as it is now.
int terminal_width(std::FILE *stream);

/// The values are the terminal's codes.
enum class Colour { red = 31, green = 32, yellow = 33 };

/// The text in bold colour if the stream should have colour. `mark` goes on both sides of each escape sequence.
std::string paint(std::FILE *stream, Colour colour, std::string_view text, std::string_view mark = {});

/// Writes at once. False, with `errno` set, if that fails.
bool send(std::FILE *stream, std::string_view text);

} // namespace ravel::tools
