#include "kernels-ir/language/commands.h"
#include "kernels-ir/language/lexer.h"
#include "script/interpreter.h"

#include <algorithm>

namespace ravel::script {
namespace {

std::size_t start_of_word(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && language::is_name_byte(text[start - 1]))
    --start;
  return start;
}

/// The names in a path such as `tracks[i + 1].pos` at the end of the text. Indices do not change which fields it has.
std::vector<std::string_view> path_before(std::string_view text) {
  std::vector<std::string_view> names;
  for (;;) {
    for (int depth = 0; !text.empty() && (depth > 0 || text.back() == ']'); text.remove_suffix(1))
      depth += text.back() == ']' ? 1 : text.back() == '[' ? -1 : 0;
    const std::size_t start = start_of_word(text);
    names.insert(names.begin(), text.substr(start));
    if (start == 0 || text[start - 1] != '.' || text.substr(0, start).ends_with(".."))
      return names;
    text = text.substr(0, start - 1);
  }
}

Type innermost(Type type) {
  while (type.rank() > 0 || is_option(type))
    type = is_option(type) ? payload_of(type) : type.element();
  return type;
}

} // namespace

Session::Completions Interpreter::complete(std::string_view text) const {
  const std::size_t start = start_of_word(text);
  const std::string_view before = text.substr(0, start);
  std::vector<std::string> words;
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  if (line.ends_with(':') && line.find_first_not_of(" \t") == line.size() - 1) {
    for (const language::Command &command : language::commands)
      words.emplace_back(command.name);
  } else if (before.ends_with('.') && !before.ends_with("..")) {
    const std::vector<std::string_view> path = path_before(before.substr(0, start - 1));
    const Variable *root = find_variable(path.front());
    const Type nothing = Type::tuple({});
    Type type = root ? innermost(root->value->type) : nothing;
    for (const std::string_view name : std::span(path).subspan(1))
      type = type.find_field(name) < 0 ? nothing : innermost(type.fields()[type.find_field(name)].type);
    for (const Field &field : type.fields())
      words.push_back(field.name);
  } else {
    words = definitions_->all_names();
    words.insert(words.end(), std::begin(language::keywords), std::end(language::keywords));
    words.insert(words.end(), {"aos", "aosoa", "soa", "list", "option"});
    for (const LibraryFunction &function : library())
      words.emplace_back(function.name);
    for (const auto &[name, variable] : scopes_.front())
      words.push_back(name);
  }
  std::erase_if(words, [&](const std::string &word) { return !word.starts_with(text.substr(start)); });
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return {start, std::move(words)};
}

} // namespace ravel::script
