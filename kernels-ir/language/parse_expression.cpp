#include "kernels-ir/language/parser.h"
#include "lib/scalar.h"

#include <algorithm>
#include <limits>
#include <set>

namespace ravel::language {
namespace {

using Kind = Expression::Kind;

/// C's precedence, loosest first.
constexpr std::array<std::string_view, 4> levels[] = {
    {"||"},       {"&&"},     {"|"},          {"^"}, {"&"}, {"==", "!="}, {"<", "<=", ">", ">="},
    {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
constexpr std::size_t logical_levels = 2;

Expression around(Kind kind, Position at, Expression first) {
  Expression result{kind, at};
  result.parts.push_back(std::move(first));
  return result;
}

Expression real(Position at, double value) {
  return {.kind = Kind::number, .at = at, .type = Scalar::f64, .bits = word_of(value)};
}

} // namespace

Expression Parser::expression() {
  Expression first = binary(0);
  if (!is(".."))
    return first;
  Expression range = around(Kind::range, take().at, std::move(first));
  skip_newlines();
  range.parts.push_back(binary(0));
  return range;
}

Expression Parser::head() {
  return nested([](Context &context) { context.in_head = true; }, [&] { return expression(); });
}

/// Precedence climbing. A run of operators of one level is one node, so a long sum is not a deep tree.
Expression Parser::binary(std::size_t loosest) {
  const auto next_level = [&] {
    return static_cast<std::size_t>(
        std::ranges::find_if(levels,
                             [&](const auto &level) {
                               return std::ranges::any_of(level, [&](std::string_view symbol) { return is(symbol); });
                             }) -
        levels);
  };
  Expression left = unary();
  for (std::size_t level = next_level(); level >= loosest && level < std::size(levels); level = next_level()) {
    left = around(level < logical_levels ? Kind::logical : Kind::binary, peek().at, std::move(left));
    while (next_level() == level) {
      const Token symbol = take();
      left.names.push_back({symbol.text, symbol.at});
      skip_newlines();
      left.parts.push_back(binary(level + 1));
    }
  }
  return left;
}

Expression Parser::unary() {
  if (!is("-") && !is("!") && !is("~") && !is("+"))
    return postfix();
  const Token symbol = take();
  Expression operand = nested([](Context &) {}, [&] { return unary(); });
  if (symbol.text == "+")
    return operand;
  // The lowest i64 has no positive literal to negate.
  if (symbol.text == "-" && operand.kind == Kind::number && operand.type == Scalar::u64) {
    if (operand.bits != std::numeric_limits<std::int64_t>::min())
      refuse(symbol.at, "this number does not fit in 64 bits");
    operand.type = Scalar::i64;
    return operand;
  }
  Expression result = around(Kind::unary, symbol.at, std::move(operand));
  result.text = symbol.text;
  return result;
}

Expression Parser::postfix() {
  // An index, or a slice `begin..end:step`, in which a null stands for a bound that is left out.
  const auto subscript = [&] {
    const Expression open{Kind::null, peek().at};
    Expression first = is("..") ? open : binary(0);
    if (!is(".."))
      return first;
    Expression range = around(Kind::range, take().at, std::move(first));
    range.parts.push_back(is(":") || is(",") || is("]") ? open : binary(0));
    if (accept(":"))
      range.parts.push_back(binary(0));
    return range;
  };
  const int depth = context_.depth;
  Expression result = primary();
  for (; is("(") || is("[") || is("."); deepen()) {
    const Token symbol = take();
    if (symbol.text == ".") {
      if (const Token::Kind kind = peek().kind;
          kind != Token::Kind::name && kind != Token::Kind::keyword && kind != Token::Kind::number)
        unexpected("a field's name", result.kind == Kind::number ? "a float has a digit after its point" : "");
      const Token field = take();
      result = around(Kind::field, field.at, std::move(result));
      result.text = field.text;
      continue;
    }
    const bool is_call = symbol.text == "(";
    const Position at = is_call ? result.at : symbol.at;
    result = around(is_call ? Kind::call : Kind::index, at, std::move(result));
    items(is_call ? ")" : "]", [&] { result.parts.push_back(is_call ? expression() : subscript()); });
    if (!is_call && result.parts.size() == 1)
      refuse(at, "an index is missing");
  }
  context_.depth = depth;
  return result;
}

Expression Parser::primary() {
  const Position at = peek().at;
  switch (peek().kind) {
  case Token::Kind::number: {
    const Token token = take();
    return {.kind = Kind::number, .at = at, .type = token.type, .bits = token.bits};
  }
  case Token::Kind::string: return {Kind::string, at, take().text};
  case Token::Kind::name: return named();
  case Token::Kind::keyword: return keyword();
  default: break;
  }
  if (is("(") || is("[")) {
    Expression group{take().text == "(" ? Kind::tuple : Kind::list, at};
    const bool has_comma = items(group.kind == Kind::tuple ? ")" : "]", [&] { group.parts.push_back(expression()); });
    return group.kind == Kind::tuple && group.parts.size() == 1 && !has_comma ? std::move(group.parts.front())
                                                                              : std::move(group);
  }
  if (is("|") || is("||"))
    return lambda();
  if (is("{") && !context_.in_head)
    return braces();
  unexpected("a value", is("{") && opens_record() ? "in the head of an if or a loop, a record needs parentheses"
                        : is("/")                 ? "a comment starts with #"
                                                  : "");
}

Expression Parser::keyword() {
  const Position at = peek().at;
  if (is("true") || is("false"))
    return {.kind = Kind::number, .at = at, .type = Scalar::boolean, .bits = take().text == "true"};
  if (accept("inf"))
    return real(at, std::numeric_limits<double>::infinity());
  if (accept("nan"))
    return real(at, std::numeric_limits<double>::quiet_NaN());
  if (accept("null"))
    return {Kind::null, at};
  if (!is("if"))
    unexpected("a value");
  return conditional();
}

Expression Parser::named() {
  const Token token = take();
  Expression result{Kind::name, token.at, token.text};
  constexpr std::string_view generics[] = {"list", "option", "array", "complex"};
  if (std::ranges::count(generics, token.text) == 0 || !accept("<"))
    return result;
  result.kind = Kind::generic;
  do
    result.parts.push_back(nested([](Context &context) { context.in_head = false; }, [&] { return postfix(); }));
  while (accept(","));
  if (peek().kind != Token::Kind::symbol || !peek().text.starts_with('>'))
    unexpected("'>' to close the type");
  // The lexer took `>>` and `>=` for one symbol.
  Token &close = tokens_[next_];
  close.text.erase(0, 1);
  ++close.at.column;
  next_ += close.text.empty() ? 1 : 0;
  return result;
}

bool Parser::opens_record() const {
  std::size_t key = next_ + 1;
  while (tokens_[key].kind == Token::Kind::newline)
    ++key;
  const Token::Kind kind = tokens_[key].kind;
  if (kind == Token::Kind::symbol)
    return tokens_[key].text == "}";
  return (kind == Token::Kind::name || kind == Token::Kind::keyword || kind == Token::Kind::string) &&
         tokens_[key + 1].kind == Token::Kind::symbol && tokens_[key + 1].text == ":";
}

Expression Parser::braces() {
  Expression result{opens_record() ? Kind::record : Kind::block, peek().at};
  if (result.kind == Kind::block) {
    result.blocks.push_back(block());
    return result;
  }
  take();
  std::set<std::string> seen;
  items("}", [&] {
    if (const Token::Kind kind = peek().kind;
        kind != Token::Kind::name && kind != Token::Kind::keyword && kind != Token::Kind::string)
      unexpected("a field's name");
    const Token key = take();
    if (!seen.insert(key.text).second)
      refuse(key.at, "the field '" + key.text + "' is given twice");
    result.names.push_back({key.text, key.at});
    expect(":", "after the field's name");
    result.parts.push_back(expression());
  });
  return result;
}

Expression Parser::lambda() {
  Expression result{Kind::lambda, peek().at};
  if (take().text == "|")
    items("|", [&] { result.names.push_back(name("a parameter's name")); });
  const auto in_lambda = [](Context &context) { context.in_function = context.in_loop = false; };
  result.parts.push_back(nested(in_lambda, [&] { return expression(); }));
  return result;
}

Expression Parser::conditional() {
  const Position at = take().at;
  Expression result = around(Kind::if_, at, head());
  result.blocks.push_back(block());
  const std::size_t after = next_;
  skip_newlines();
  if (!accept("else")) {
    next_ = after;
  } else if (is("if")) {
    Statement inner{Statement::Kind::expression, peek().at};
    inner.parts.push_back(nested([](Context &) {}, [&] { return conditional(); }));
    result.blocks.emplace_back().push_back(std::move(inner));
  } else {
    result.blocks.push_back(block());
  }
  return result;
}

} // namespace ravel::language
