#include "kernels-ir/language/commands.h"
#include "kernels-ir/language/parser.h"

#include <fmt/format.h>

namespace ravel::language {
namespace {

using Kind = Statement::Kind;

constexpr std::string_view assignments[] = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="};

} // namespace

Statements Parser::script() {
  Statements all = statements();
  if (!is_at_end())
    refuse(peek().at, "this '}' closes nothing");
  return all;
}

Statements Parser::statements() {
  Statements all;
  for (;;) {
    while (peek().kind == Token::Kind::newline || is(";"))
      take();
    if (is_at_end() || is("}"))
      return all;
    all.push_back(statement());
    if (peek().kind != Token::Kind::newline && !is(";") && !is("}") && !is_at_end())
      unexpected("the end of the statement", "a statement ends at a newline or a semicolon");
  }
}

Statements Parser::block() {
  const Position opened = peek().at;
  if (!accept("{"))
    unexpected("'{' to open the body", is("=")                               ? "to compare, write =="
                                       : peek().kind == Token::Kind::newline ? "it must stand on the same line"
                                                                             : "");
  return nested([](Context &context) { context.skips_newlines = context.in_head = false; },
                [&] {
                  Statements body = statements();
                  expect("}", fmt::format("to close the block from line {}", opened.line));
                  return body;
                });
}

Statements Parser::loop_body() {
  return nested([](Context &context) { context.in_loop = true; }, [&] { return block(); });
}

Statement Parser::statement() {
  const Position at = peek().at;
  if (peek().kind == Token::Kind::command)
    return command();
  if (is("let") || is("var"))
    return binding();
  if (is("assert"))
    return assertion();
  if (is("for") || is("while") || is("parallel"))
    return loop();
  // `grid` is a keyword only here, since it is such a common name for an array.
  if (is_word(0, "grid") && (is_word(1, "blocks") || is_word(1, "over")))
    return grid();
  if (is("type") || is("fn") || is("kernel"))
    return definition();
  if (is("break") || is("continue")) {
    if (!context_.in_loop)
      refuse(at, fmt::format("'{}' is outside any loop", peek().text));
    return {take().text == "break" ? Kind::break_ : Kind::continue_, at};
  }
  if (!is("return"))
    return assignment_or_expression();
  if (!context_.in_function)
    refuse(at, "'return' is outside any fn or kernel", "a lambda gives the value of its last expression");
  Statement result{Kind::return_, take().at};
  if (peek().kind != Token::Kind::newline && !is(";") && !is("}"))
    result.parts.push_back(expression());
  return result;
}

void Parser::check_target(const Expression &target, bool is_pattern) const {
  using enum Expression::Kind;
  if (target.kind == tuple) {
    for (const Expression &part : target.parts)
      check_target(part, is_pattern);
  } else if (target.kind != name &&
             (is_pattern || (target.kind != index && target.kind != field && target.kind != call))) {
    refuse(target.at, is_pattern ? "expected a name, or names in parentheses" : "this cannot be assigned to");
  }
}

Statement Parser::binding() {
  const Token word = take();
  Statement result{word.text == "let" ? Kind::let : Kind::var, word.at};
  if (is("(")) {
    result.parts.push_back(primary());
    check_target(result.parts.back(), true);
  } else {
    const Name bound = name("a name");
    result.parts.push_back({Expression::Kind::name, bound.at, bound.text});
  }
  std::optional<Expression> type;
  if (accept(":"))
    type = postfix();
  expect("=", "and a first value");
  skip_newlines();
  result.parts.push_back(expression());
  if (type)
    result.parts.push_back(std::move(*type));
  // At the top level, naming a lambda defines a function.
  if (Expression &value = result.parts[1]; context_.depth == 0 && result.kind == Kind::let && !type &&
                                           value.kind == Expression::Kind::lambda &&
                                           result.parts[0].kind == Expression::Kind::name) {
    Statement function{Kind::function, result.parts[0].at, result.parts[0].text, {}, std::move(value.names)};
    function.body.push_back({Kind::return_, value.at, {}, std::move(value.parts)});
    return function;
  }
  return result;
}

/// `assert c`, `assert c, "why"` and `assert(c, "why")`.
Statement Parser::assertion() {
  Statement result{Kind::assertion, take().at};
  Expression first = expression();
  if (first.kind == Expression::Kind::tuple && first.parts.size() == 2)
    result.parts = std::move(first.parts);
  else
    result.parts.push_back(std::move(first));
  if (result.parts.size() == 1 && accept(","))
    result.parts.push_back(expression());
  if (result.parts.size() == 2) {
    if (result.parts.back().kind != Expression::Kind::string)
      refuse(result.parts.back().at, "an assertion's message must be a string in quotes");
    result.text = result.parts.back().text;
    result.parts.pop_back();
  }
  return result;
}

Statement Parser::loop() {
  const Token word = take();
  Statement result{word.text == "for" ? Kind::for_ : word.text == "while" ? Kind::while_ : Kind::parallel, word.at};
  if (result.kind == Kind::parallel && !context_.in_function)
    refuse(word.at, "a parallel loop is outside any kernel or fn", "put it in a kernel, and call that");
  do {
    if (result.kind != Kind::while_) {
      result.names.push_back(name("the loop's variable"));
      expect("in", "after the loop's variable");
    }
    result.parts.push_back(head());
  } while (result.kind == Kind::parallel && accept(","));
  result.axes = result.parts.size();

  if (result.kind == Kind::parallel && is_word(0, "reduce")) {
    take();
    expect("(", "after 'reduce'");
    items(")", [&] {
      result.names.push_back(name("a variable to reduce"));
      expect(":", "and then how to combine it");
      // An operator is a name here. A lambda starts with the same bar, but no comma or bracket follows that.
      const Token &after = tokens_[std::min(next_ + 1, tokens_.size() - 1)];
      if (peek().kind == Token::Kind::symbol &&
          (after.text == "," || after.text == ")" || after.kind == Token::Kind::newline))
        result.parts.push_back({Expression::Kind::name, peek().at, take().text});
      else
        result.parts.push_back(expression());
    });
  }
  result.body = loop_body();
  return result;
}

bool Parser::is_word(std::size_t ahead, std::string_view word) const {
  const Token &token = tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  return token.kind == Token::Kind::name && token.text == word;
}

Statement Parser::grid() {
  const Position at = take().at;
  if (!context_.in_function)
    refuse(at, "a grid is outside any kernel or fn", "put it in a kernel, and call that");
  Statement result{Kind::grid, at, take().text};
  result.parts.push_back(head());
  if (is_word(0, "threads")) {
    take();
    result.parts.push_back(head());
  } else if (result.text == "blocks" || result.parts[0].kind == Expression::Kind::tuple) {
    unexpected("'threads' and the size of a block", "only `grid over n`, along one axis, chooses it");
  }
  result.body = nested([](Context &context) { context.in_loop = false; }, [&] { return block(); });
  return result;
}

Statement Parser::definition() {
  if (context_.depth > 0)
    refuse(peek().at, fmt::format("a '{}' cannot be defined inside a block", peek().text), "move it to the top level");
  const std::string word = take().text;
  const Name defined = name("a name");
  Statement result{word == "type" ? Kind::type
                   : word == "fn" ? Kind::function
                                  : Kind::kernel,
                   defined.at, defined.text};
  if (result.kind == Kind::type) {
    expect("=", "and the type");
    skip_newlines();
    result.parts.push_back(postfix());
    return result;
  }
  expect("(", "and the parameters");
  std::vector<std::string> seen;
  items(")", [&] {
    const bool is_constant = accept("const");
    Name parameter = name("a parameter's name");
    if (std::ranges::count(seen, parameter.text) > 0)
      refuse(parameter.at, fmt::format("there are two parameters named '{}'", parameter.text));
    if (is(":"))
      refuse(peek().at, "a parameter has no type", "the body is specialized to whatever it is called with");
    seen.push_back(parameter.text);
    result.names.push_back({(is_constant ? "const " : "") + parameter.text, parameter.at});
  });
  result.body = nested([](Context &context) { context.in_function = true; }, [&] { return block(); });
  return result;
}

Statement Parser::command() {
  const Token word = take();
  const Command *known = find_command(word.text);
  if (!known) {
    std::vector<std::string> names;
    for (const Command &each : commands)
      names.emplace_back(each.name);
    const std::optional<std::string> nearest = nearest_name(word.text, names);
    fail_at(source_.locate(word.at), Fault::unknown_name, fmt::format("there is no command :{}", word.text),
            nearest ? fmt::format("did you mean :{}?", *nearest) : ":help lists them");
  }
  if (context_.in_function)
    refuse(word.at, "a command cannot stand in a kernel or fn");
  Statement result{Kind::command, word.at, word.text};
  while (peek().kind == Token::Kind::flag) {
    const Token flag = take();
    if (flag.text != known->flag)
      refuse(flag.at, fmt::format(":{} has no option --{}", word.text, flag.text));
    result.names.push_back({flag.text, flag.at});
  }
  if (known->takes == Command::Takes::words ? peek().kind == Token::Kind::string
                                            : known->takes != Command::Takes::nothing)
    result.parts.push_back(expression());
  if (known->takes == Command::Takes::call && result.parts.front().kind != Expression::Kind::call)
    refuse(result.parts.front().at, fmt::format(":{} takes a call of a kernel", word.text),
           fmt::format("as in :{} step(particles, 0.01)", word.text));
  return result;
}

Statement Parser::assignment_or_expression() {
  Statement result{Kind::expression, peek().at};
  result.parts.push_back(expression());
  if (std::ranges::none_of(assignments, [&](std::string_view symbol) { return is(symbol); }))
    return result;
  check_target(result.parts.front(), false);
  const Token symbol = take();
  result.kind = Kind::assign;
  result.at = symbol.at;
  result.text = symbol.text.substr(0, symbol.text.size() - 1);
  skip_newlines();
  result.parts.push_back(expression());
  return result;
}

} // namespace ravel::language
