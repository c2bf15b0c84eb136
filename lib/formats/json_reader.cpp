// Walks JSON text with simdjson's On Demand parser and hands each value to its column. That parser checks the
// structure but looks into a scalar only when asked to, which is what lets NaN and Infinity through.

#include "lib/formats/encoding.h"
#include "lib/formats/json.h"
#include "lib/formats/json_column.h"
#include "lib/formats/json_misread.h"
#include "lib/formats/text_file.h"

#include <fmt/format.h>
#include <simdjson.h>

namespace ravel::detail {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr const char *cut_advice = "the file may have been cut short; copy or write it again";

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_space(text.back()))
    text.remove_suffix(1);
  return text;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front()))
    text.remove_prefix(1);
  return trim_end(text);
}

/// simdjson's first pass says what is wrong with a text, but not where.
Misread explain_bad_text(std::string_view text, simdjson::error_code error) {
  if (error == simdjson::MEMALLOC)
    throw std::bad_alloc();
  if (error == simdjson::CAPACITY)
    return {"one JSON value may take at most 4 GiB", "write it as JSON Lines, with one item on each line",
            text.begin()};
  // A file that was cut may end inside a character, and then its open string is the better clue.
  const std::size_t valid = valid_utf8_length(text);
  if (valid < text.size() && text.find('"', valid) != text.npos)
    return {fmt::format("the byte 0x{:02x} is not UTF-8", static_cast<unsigned char>(text[valid])),
            "save the file as UTF-8", &text[valid]};
  const char *open_quote = nullptr;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      open_quote = open_quote ? nullptr : &text[i];
    else if (open_quote && static_cast<unsigned char>(text[i]) < ' ')
      return {"a string runs into a line break, tab or other control character",
              "add the closing quote, or use an escape such as \\n or \\t", &text[i]};
  }
  if (open_quote)
    return {"a string never ends", cut_advice, open_quote};
  return {"the text is not JSON in UTF-8", "check the file's format and encoding", text.begin() + valid};
}

class JsonReader {
public:
  explicit JsonReader(JsonColumn &items) : items_(items) {}

  void read_document(std::string_view text) {
    text = trim(text);
    if (text.empty())
      throw Misread{"there is no JSON value in the file", "write [] for an array without items", text.begin()};
    parse(text, true);
  }

  void read_lines(std::string_view text, char line_break) {
    for (std::int64_t index = 0; !text.empty();) {
      const std::size_t length = std::min(text.find(line_break), text.size() - 1) + 1;
      if (const std::string_view line = trim(text.substr(0, length)); !line.empty())
        as_item(index++, [&] { parse(line, false); });
      text.remove_prefix(length);
    }
  }

private:
  /// `text` is one value, with no space around it.
  void parse(std::string_view text, bool is_whole_file) {
    text_ = text;
    is_whole_file_ = is_whole_file;
    if (const auto error =
            parser_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING).get(json_))
      throw explain_bad_text(text, error);
    const char *rest = end();
    if (ondemand::value root; json_.get_value().get(root) == simdjson::SUCCESS) {
      if (is_whole_file && text.starts_with('['))
        for_each_item(root, [&](ondemand::value &item, std::int64_t) { read(item, &items_, 1); });
      else
        read(root, &items_, 1);
      rest = location();
    } else {
      rest = read_scalar_document();
    }
    if (rest < end())
      throw Misread{"more text follows a complete value",
                    is_whole_file ? "if the file has one value on each line, name it .jsonl"
                                  : "JSON Lines has one value on each line, with no comma after it",
                    rest};
  }

  /// Gives the place after its first token.
  const char *read_scalar_document() {
    const std::string_view token = text_.substr(0, take(json_.raw_json_token()).size());
    at_place(token.begin(), [&] { read_scalar(json_, trim_end(token), &items_); });
    return token.end();
  }

  /// Without a column it only checks the value, since simdjson would skip it unseen.
  void read(ondemand::value &json, JsonColumn *column, int depth) {
    const std::string_view token = json.raw_json_token();
    at_place(token.begin(), [&] {
      // A text that ends here, with brackets open, was cut: what is left of its last token is not the fault.
      if (token.end() >= end() && token != "]" && token != "}")
        refuse_syntax("a value", end());
      if (depth >= max_type_depth)
        throw Misread{fmt::format("the values are nested more than {} deep", max_type_depth), "flatten the data"};
      if (token.front() == '{')
        read_object(json, column, depth);
      else if (token.front() == '[')
        read_array(json, column, depth);
      else
        read_scalar(json, trim_end(token), column);
    });
  }

  template <class Json> void read_scalar(Json &json, std::string_view token, JsonColumn *column) {
    if (token.starts_with('"')) {
      const std::string_view text = unescaped(json.get_string(), token.begin());
      if (column)
        column->add_string(text);
    } else if (const std::optional<JsonNumber> number = JsonNumber::from_token(token)) {
      column ? column->add_number(*number) : number->validate();
    } else if (token != "true" && token != "false" && token != "null") {
      refuse_syntax("a value", token.begin());
    } else if (column) {
      token == "null" ? column->add_null() : column->add_boolean(token == "true");
    }
  }

  void read_array(ondemand::value &json, JsonColumn *column, int depth) {
    if (column)
      column->begin_array();
    const std::int64_t length = for_each_item(json, [&](ondemand::value &item, std::int64_t index) {
      read(item, column ? &column->item(index) : nullptr, depth + 1);
    });
    if (column)
      column->end_array(length);
  }

  template <class Visit> std::int64_t for_each_item(ondemand::value &json, const Visit &visit) {
    std::int64_t index = 0;
    for (auto next : take(json.get_array())) {
      if (next.error())
        refuse_syntax("',' or ']'", location());
      as_item(index, [&] { visit(next.value_unsafe(), index); });
      ++index;
    }
    return index;
  }

  void read_object(ondemand::value &json, JsonColumn *column, int depth) {
    if (column)
      column->begin_object();
    std::int64_t fields_read = 0;
    for (auto next : take(json.get_object())) {
      if (next.error())
        refuse_syntax("a \"key\": value pair, or ',' or '}' after one", location());
      ondemand::field &pair = next.value_unsafe();
      const char *const raw_key = pair.key().raw();
      JsonColumn *field = column ? column->field_if_next(fields_read, raw_key) : nullptr;
      const std::string_view key = field ? field->key() : unescaped(pair.unescaped_key(), raw_key - 1);
      try {
        if (column && !field)
          at_place(raw_key - 1, [&] { field = column->field(key); });
        if (field && column->has_read(*field))
          throw Misread{"this key appears twice in one object", "remove or rename one of the two", raw_key - 1};
        read(pair.value(), field, depth + 1);
      } catch (Misread &misread) {
        misread.path.insert(0, "." + printable(key));
        throw;
      }
      fields_read += field ? 1 : 0;
    }
    if (column)
      column->end_object(fields_read);
  }

  template <class Read> static void as_item(std::int64_t index, const Read &read) {
    try {
      read();
    } catch (Misread &misread) {
      misread.path.insert(0, fmt::format("[{}]", index));
      throw;
    }
  }

  template <class Read> static void at_place(const char *place, const Read &read) {
    try {
      read();
    } catch (Misread &misread) {
      misread.place = misread.place ? misread.place : place;
      throw;
    }
  }

  static std::string_view unescaped(simdjson::simdjson_result<std::string_view> text, const char *place) {
    if (text.error())
      throw Misread{"a string has an invalid escape, or half of a \\u surrogate pair", "write a backslash as \\\\",
                    place};
    return text.value_unsafe();
  }

  template <class T> T take(simdjson::simdjson_result<T> result) {
    if (result.error())
      refuse_syntax("a value", location());
    return std::move(result).value_unsafe();
  }

  const char *end() const { return text_.end(); }

  /// Of the next token.
  const char *location() {
    const char *place = end();
    return json_.current_location().get(place) ? end() : std::min(place, end());
  }

  std::string word_at(const char *place) const {
    const std::string_view rest(place, end());
    return fmt::format("'{}'", printable(rest.substr(0, rest.find_first_of(" \t\r\n,:[]{}", 1))));
  }

  [[noreturn]] void refuse_syntax(std::string_view expected, const char *place) const {
    if (place < end())
      throw Misread{
          fmt::format("expected {}, but found {}", expected, word_at(place)),
          "in JSON, text takes double quotes, a missing value is null, and there are no comments and no comma "
          "before a closing bracket",
          place};
    if (is_whole_file_)
      throw Misread{"the file ends in the middle of a value", cut_advice, end()};
    throw Misread{"the line ends in the middle of a value",
                  "the file may have been cut short; if its values span lines, name it .json", end()};
  }

  JsonColumn &items_;
  ondemand::parser parser_;
  ondemand::document json_;
  std::string_view text_;
  bool is_whole_file_ = false;
};

void read_items(const InputFile &file, JsonStyle style, JsonColumn &items) {
  const TextFile source(file, simdjson::SIMDJSON_PADDING);
  try {
    JsonReader reader(items);
    style == JsonStyle::lines ? reader.read_lines(source.text(), source.line_break())
                              : reader.read_document(source.text());
  } catch (const Misread &misread) {
    constexpr std::size_t longest_path = 200;
    Diagnostic diagnostic{.fault = Fault::file,
                          .reason = misread.reason,
                          .advice = misread.advice,
                          .path = printable(misread.path, longest_path)};
    source.locate(diagnostic, misread.place);
    throw Error(std::move(diagnostic));
  }
}

} // namespace

Array read_json(const InputFile &file, JsonStyle style, std::optional<Type> element) {
  ColumnBudget budget(file.size());
  JsonColumn items = element ? JsonColumn(budget, *element) : JsonColumn(budget);
  // The text and its index are gone before the array is allocated, which keeps the peak of memory low.
  read_items(file, style, items);
  return std::move(items).to_array(element);
}

} // namespace ravel::detail
