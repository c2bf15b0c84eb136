// The parser's entry points, and its stream of tokens.

#include "kernels-ir/language/parser.h"

#include <fmt/format.h>

namespace ravel::language {
namespace {

constexpr int max_depth = 400;

} // namespace

std::shared_ptr<const Script> parse(std::string text, std::string file) {
  const auto script = std::make_shared<Script>(std::move(file), std::move(text));
  script->statements = Parser(script->source).script();
  return script;
}

bool is_incomplete(std::string text) {
  const Source source({}, std::move(text) + "\n");
  std::optional<Parser> parser;
  try {
    parser.emplace(source).script();
    return false;
  } catch (const Error &) {
    return parser && parser->is_at_end();
  }
}

void Parser::deepen() {
  if (++context_.depth > max_depth)
    fail_at(source_.locate(tokens_[next_].at), Fault::too_large,
            fmt::format("this is nested more than {} deep", max_depth), "name some of its parts");
}

const Token &Parser::peek() {
  if (context_.skips_newlines)
    skip_newlines();
  return tokens_[next_];
}

Token Parser::take() {
  const Token &token = peek();
  next_ += is_at_end() ? 0 : 1;
  return token;
}

bool Parser::is(std::string_view text) {
  const Token &token = peek();
  return (token.kind == Token::Kind::symbol || token.kind == Token::Kind::keyword) && token.text == text;
}

bool Parser::accept(std::string_view text) {
  const bool found = is(text);
  next_ += found ? 1 : 0;
  return found;
}

void Parser::expect(std::string_view text, std::string_view purpose) {
  if (!accept(text))
    unexpected(fmt::format("'{}' {}", text, purpose));
}

void Parser::skip_newlines() {
  while (tokens_[next_].kind == Token::Kind::newline)
    ++next_;
}

Name Parser::name(std::string_view what) {
  if (peek().kind != Token::Kind::name)
    unexpected(what, peek().kind == Token::Kind::keyword ? fmt::format("'{}' is a keyword", peek().text) : "");
  Token token = take();
  return {std::move(token.text), token.at};
}

void Parser::refuse(Position at, std::string reason, std::string advice) const {
  fail_at(source_.locate(at), Fault::syntax, std::move(reason), std::move(advice));
}

void Parser::unexpected(std::string_view wanted, std::string advice) {
  const Token &token = peek();
  const std::string found = token.kind == Token::Kind::end       ? "the end of the text"
                            : token.kind == Token::Kind::newline ? "the end of the line"
                            : token.kind == Token::Kind::string  ? "a string"
                                                                 : fmt::format("'{}'", token.text);
  // The end of the text is shown on the last line that has anything on it.
  std::size_t shown = next_;
  while (is_at_end() && shown > 0 && tokens_[shown - 1].kind == Token::Kind::newline)
    --shown;
  refuse(tokens_[shown].at, fmt::format("expected {}, but found {}", wanted, found), std::move(advice));
}

bool Parser::items(std::string_view close, const std::function<void()> &item) {
  const Position opened = tokens_[next_ - 1].at;
  const auto in_brackets = [](Context &context) {
    context.skips_newlines = true;
    context.in_head = false;
  };
  return nested(in_brackets, [&] {
    bool has_comma = false;
    while (!accept(close)) {
      item();
      if (accept(","))
        has_comma = true;
      else if (!is(close))
        unexpected(fmt::format("',' or '{}'", close),
                   fmt::format("the bracket was opened at line {}, column {}", opened.line, opened.column));
    }
    return has_comma;
  });
}

} // namespace ravel::language
