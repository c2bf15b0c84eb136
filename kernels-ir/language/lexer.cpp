#include "kernels-ir/language/lexer.h"

#include "kernels-ir/language/commands.h"
#include "lib/formats/encoding.h"
#include "lib/scalar.h"

#include <fmt/format.h>

#include <charconv>

namespace ravel::language {
namespace {

using Kind = Token::Kind;

/// Longer ones first.
constexpr std::string_view symbols[] = {"<<=", ">>=", "..", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>",
                                        "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "+",  "-",  "*",
                                        "/",   "%",   "&",  "|",  "^",  "~",  "!",  "<",  ">",  "=",  "(",
                                        ")",   "[",   "]",  "{",  "}",  ",",  ";",  ":",  "."};

/// What a word processor or a web page leaves in pasted code, and which would otherwise become part of a name.
constexpr std::string_view no_break_space = "\u00a0";
constexpr std::string_view lookalikes[] = {"\u201c", "\u201d", "\u2018", "\u2019",
                                           "\u2013", "\u2014", "\u2212", "\u200b"};

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

void append_utf8(std::string &text, std::uint32_t code) {
  const int continuations = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[continuations] | code >> (6 * continuations));
  for (int shift = 6 * (continuations - 1); shift >= 0; shift -= 6)
    text += static_cast<char>(0x80 | ((code >> shift) & 0x3f));
}

class Lexer {
public:
  explicit Lexer(const Source &source) : source_(source), rest_(source.text) {}

  std::vector<Token> run() {
    if (rest_.starts_with("\xff\xfe") || rest_.starts_with("\xfe\xff"))
      refuse("this text is UTF-16", "save it as UTF-8");
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      start_ = at_;
      lex_token();
    }
    tokens_.push_back({Kind::end, at_});
    return std::move(tokens_);
  }

private:
  [[noreturn]] void refuse(std::string reason, std::string advice = {}) const {
    fail_at(source_.locate(start_), Fault::syntax, std::move(reason), std::move(advice));
  }

  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  bool follows(std::string_view symbol) const {
    return !tokens_.empty() && tokens_.back().kind == Kind::symbol && tokens_.back().text == symbol;
  }
  bool starts_statement() const {
    return tokens_.empty() || tokens_.back().kind == Kind::newline || follows(";") || follows("{");
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    for (const char byte : taken)
      at_ =
          byte == '\n' ? Position{at_.line + 1, 1} : Position{at_.line, at_.column + (starts_character(byte) ? 1 : 0)};
    return taken;
  }

  void skip_blanks() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\r' || peek() == '#' || rest_.starts_with(no_break_space))
      take(peek() == '#' ? rest_.find('\n') : rest_.starts_with(no_break_space) ? no_break_space.size() : 1);
  }

  bool is_lookalike(std::size_t ahead) const {
    return std::ranges::any_of(lookalikes,
                               [&](std::string_view each) { return rest_.substr(ahead).starts_with(each); });
  }

  std::string_view take_name() {
    std::size_t size = 0;
    while (is_name_byte(peek(size)) && !is_lookalike(size) && !rest_.substr(size).starts_with(no_break_space))
      ++size;
    return take(size);
  }

  void add(Kind kind, std::string_view text) { tokens_.push_back({kind, start_, std::string(text)}); }

  void lex_token() {
    if (peek() == '\n')
      return add(Kind::newline, take(1));
    if (is_digit(peek()))
      return lex_number();
    if (peek() == '"')
      return add(Kind::string, take_string());
    if (is_lookalike(0))
      refuse(fmt::format("'{}' is a typographic character", rest_.substr(0, 3)), "type the plain \" or - in its place");
    if (is_name_byte(peek())) {
      const std::string_view name = take_name();
      return add(std::ranges::count(keywords, name) > 0 ? Kind::keyword : Kind::name, name);
    }
    if (peek() == ':' && is_name_byte(peek(1)) && starts_statement())
      return lex_command();
    if (rest_.starts_with("++") || rest_.starts_with("--"))
      refuse(fmt::format("there is no '{}'", rest_.substr(0, 2)), fmt::format("write {}= 1", peek()));
    for (const std::string_view symbol : symbols)
      if (rest_.starts_with(symbol))
        return add(Kind::symbol, take(symbol.size()));
    refuse(fmt::format("unexpected character {:?}", peek()), peek() == '?'    ? "write if c { a } else { b }"
                                                             : peek() == '\'' ? "strings stand in double quotes"
                                                                              : "");
  }

  void lex_command() {
    take(1);
    add(Kind::command, take_name());
    const Command *command = find_command(tokens_.back().text);
    for (skip_blanks(); rest_.starts_with("--") && is_name_byte(peek(2)); skip_blanks()) {
      start_ = at_;
      take(2);
      add(Kind::flag, take_name());
    }
    if (!command || command->takes != Command::Takes::words || peek() == '"')
      return;
    // A file's name needs no quotes.
    start_ = at_;
    const std::string_view words = take(std::min(rest_.find_first_of(";}\r\n"), rest_.find(" #")));
    if (!words.empty())
      add(Kind::string, words.substr(0, words.find_last_not_of(" \t") + 1));
  }

  void lex_number() {
    const bool is_hex = peek() == '0' && (peek(1) == 'x' || peek(1) == 'X');
    std::size_t size = 0;
    const auto skip_digits = [&] {
      while (is_digit(peek(size)) || (peek(size) == '_' && is_digit(peek(size + 1))))
        ++size;
    };
    skip_digits();
    const std::size_t whole = size;
    // After a point it is a tuple's member, so that `p.0.1` is two of those.
    if (peek(size) == '.' && is_digit(peek(size + 1)) && !follows(".")) {
      ++size;
      skip_digits();
    }
    if (const std::size_t sign = peek(size + 1) == '-' || peek(size + 1) == '+' ? 1 : 0;
        (peek(size) == 'e' || peek(size) == 'E') && is_digit(peek(size + 1 + sign))) {
      size += 1 + sign;
      skip_digits();
    }
    const bool is_real = size > whole;
    while (is_name_byte(peek(size)) && !rest_.substr(size).starts_with(no_break_space))
      ++size;

    add(Kind::number, take(size));
    Token &token = tokens_.back();
    std::string digits = token.text.substr(is_hex ? 2 : 0);
    std::erase(digits, '_');
    const char *end = digits.data() + digits.size();
    double real = 0;
    std::uint64_t integer = 0;
    const auto [stop, problem] = is_real ? std::from_chars(digits.data(), end, real)
                                         : std::from_chars(digits.data(), end, integer, is_hex ? 16 : 10);
    if (problem == std::errc::result_out_of_range)
      refuse(fmt::format("{} does not fit in 64 bits", token.text));
    if (problem != std::errc() || stop != end)
      refuse(fmt::format("'{}' is not a number", token.text),
             "a literal has no suffix: it takes the type of what it meets, or of a cast such as f32(1)");
    token.bits = is_real ? word_of(real) : static_cast<std::int64_t>(integer);
    token.type = is_real ? Scalar::f64 : token.bits < 0 ? Scalar::u64 : Scalar::i64;
  }

  std::string take_string() {
    std::string text;
    for (take(1); peek() != '"';) {
      if (rest_.empty() || peek() == '\n')
        refuse("this string has no closing quote on its line");
      if (peek() == '\\')
        take_escape(text);
      else
        text += take(1);
    }
    take(1);
    return text;
  }

  void take_escape(std::string &text) {
    constexpr std::string_view letters = "nrt\"\\/";
    if (const std::size_t which = letters.find(peek(1)); which != std::string_view::npos) {
      take(2);
      text += "\n\r\t\"\\/"[which];
      return;
    }
    std::uint32_t code = take_code_unit();
    const auto is_half = [](std::uint32_t unit, std::uint32_t first) { return (unit & 0xfc00) == first; };
    if (is_half(code, 0xd800) && peek() == '\\')
      if (const std::uint32_t low = take_code_unit(); is_half(low, 0xdc00))
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    if (code <= 0xffff && (is_half(code, 0xd800) || is_half(code, 0xdc00)))
      refuse("this string has half of a surrogate pair");
    append_utf8(text, code);
  }

  std::uint32_t take_code_unit() {
    std::uint32_t code = 0;
    const std::string_view escape = rest_.substr(0, 6);
    if (peek(1) != 'u' || escape.size() < 6 ||
        std::from_chars(&escape[2], escape.end(), code, 16).ptr != escape.end()) {
      start_ = at_;
      refuse("unknown escape", R"(the escapes are \n, \r, \t, \", \\ and \u with four hex digits)");
    }
    take(escape.size());
    return code;
  }

  const Source &source_;
  std::string_view rest_;
  Position at_{1, 1};
  Position start_{1, 1};
  std::vector<Token> tokens_;
};

/// Without a byte order mark, and with a newline for each carriage return that ends a line by itself.
std::string normalized(std::string &&text) {
  if (text.starts_with(byte_order_mark))
    text.erase(0, byte_order_mark.size());
  for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n')
      text[at] = '\n';
  return std::move(text);
}

} // namespace

Source::Source(std::string name, std::string content) : file(std::move(name)), text(normalized(std::move(content))) {}

std::vector<Token> tokenize(const Source &source) { return Lexer(source).run(); }

} // namespace ravel::language
