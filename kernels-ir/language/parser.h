#pragma once

#include "kernels-ir/language/lexer.h"

namespace ravel::language {

/// Parses a whole text, and throws at its first syntax error.
std::shared_ptr<const Script> parse(std::string text, std::string file);

/// Whether the only thing wrong with a text is that it stops too early.
bool is_incomplete(std::string text);

/// Recursive descent. Expressions are in parse_expression.cpp, and statements in parse_statement.cpp.
class Parser {
public:
  explicit Parser(const Source &source) : source_(source), tokens_(tokenize(source)) {}

  Statements script();
  bool is_at_end() const { return tokens_[next_].kind == Token::Kind::end; }

private:
  /// What surrounds the text being parsed.
  struct Context {
    bool skips_newlines = false; ///< inside brackets
    bool in_head = false;        ///< of an if or a loop, where `{` opens the body
    bool in_function = false;
    bool in_loop = false;
    int depth = 0;
  };

  /// Runs `parse` one level deeper, in a context that `change` alters.
  template <class Change, class Parse> auto nested(Change change, Parse parse) {
    const Context outer = context_;
    deepen();
    change(context_);
    auto result = parse();
    context_ = outer;
    return result;
  }

  void deepen();
  const Token &peek();
  Token take();
  bool is(std::string_view text);
  bool accept(std::string_view text);
  void expect(std::string_view text, std::string_view purpose);
  void skip_newlines();
  Name name(std::string_view what);
  [[noreturn]] void refuse(Position at, std::string reason, std::string advice = {}) const;
  [[noreturn]] void unexpected(std::string_view wanted, std::string advice = {});
  /// Calls `item` for each of a comma-separated list, up to `close`. It says whether there was any comma.
  bool items(std::string_view close, const std::function<void()> &item);

  Expression expression();
  Expression head();
  Expression binary(std::size_t level);
  Expression unary();
  Expression postfix();
  Expression primary();
  Expression keyword();
  Expression named();
  Expression braces();
  Expression lambda();
  Expression conditional();
  bool opens_record() const;

  Statements statements();
  Statements block();
  Statements loop_body();
  Statement statement();
  Statement binding();
  Statement assertion();
  Statement loop();
  Statement grid();
  /// Whether that token is a name that is a keyword only where it stands.
  bool is_word(std::size_t ahead, std::string_view word) const;
  Statement definition();
  Statement command();
  Statement assignment_or_expression();
  void check_target(const Expression &target, bool is_pattern) const;

  const Source &source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  Context context_;
};

} // namespace ravel::language
