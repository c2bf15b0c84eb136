#include "lib/diagnostics.h"

#include "lib/paths.h"
#include "lib/type_node.h"

#include <ravel/argument.h>

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <numeric>

namespace ravel {
namespace detail {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j)
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])}));
  }
  return row.back();
}

std::string_view line_of(std::string_view text, unsigned line) {
  for (; line > 1 && !text.empty(); --line)
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find_first_of("\r\n"));
}

void collect_opaque(Type type, const std::string &path, std::vector<Diagnostic> &found) {
  if (type.kind() == Kind::opaque)
    found.push_back(not_a_bitstype(type, path));
  else if (type.rank() > 0)
    collect_opaque(type.element(), path + "[]", found);
  for (std::size_t i = 0; i < type.fields().size(); ++i)
    collect_opaque(type.fields()[i].type, child_path(path, type, i), found);
}

struct WarningHandler {
  std::mutex mutex;
  std::function<void(const std::string &)> receive;
};

WarningHandler &warning_handler() {
  static auto *const handler = new WarningHandler;
  return *handler;
}

} // namespace

void fail(Fault fault, std::string reason, std::string advice) {
  fail_at({}, fault, std::move(reason), std::move(advice));
}

void fail_at(Location where, Fault fault, std::string reason, std::string advice) {
  throw Error(located({.fault = fault, .reason = std::move(reason), .advice = std::move(advice)}, where));
}

Diagnostic located(Diagnostic diagnostic, Location where) {
  diagnostic.file = where.file;
  diagnostic.line = where.line;
  diagnostic.column = where.column;
  if (where.origin)
    diagnostic.source_line = line_of(where.origin->text, where.line);
  for (const Origin *origin = where.origin; origin && !origin->call.empty(); origin = origin->caller.origin) {
    const Location &at = origin->caller;
    diagnostic.calls.push_back(
        at.line == 0 ? origin->call : fmt::format("{}, called at {}:{}:{}", origin->call, at.file, at.line, at.column));
  }
  return diagnostic;
}

Diagnostic not_a_bitstype(Type leaf, std::string path) {
  const std::string &name = leaf.node().name;
  const auto mentions = [&](std::string_view word) { return leaf.reason().find(word) != std::string::npos; };
  const char *instead = "keep what the kernel needs in a bitstype field beside it";
  if (name.find("string") != std::string::npos)
    instead = "store an integer id or a char array";
  else if (mentions("RAVEL_STRUCT"))
    instead = "describe the type with RAVEL_STRUCT or ravel::Container";
  else if (mentions("host code"))
    instead = "store an enum and branch on it in the kernel";
  else if (mentions("no length"))
    instead = "use a std::span or a ravel::View";
  else if (mentions("itself"))
    instead = "keep the nodes in one list and refer to them by index";
  return {.fault = Fault::not_bitstype,
          .reason = leaf.reason(),
          .advice = fmt::format("use the other fields by name, or {}", instead),
          .path = std::move(path),
          .type = name};
}

Diagnostic unknown_field(Type record, std::string_view name) {
  Diagnostic diagnostic{.fault = Fault::unknown_field,
                        .reason = fmt::format("no field '{}' in {}", name, record.text())};
  const std::span<const Field> fields = record.fields();
  if (fields.empty()) {
    diagnostic.advice = record.rank() > 0 ? "index it first, then name the field" : "it has no fields";
    return diagnostic;
  }
  const Field &nearest = *std::ranges::min_element(fields, {}, [&](auto &f) { return edit_distance(f.name, name); });
  constexpr std::size_t most_listed = 12;
  diagnostic.advice = fmt::format("did you mean '{}'? Its fields are ", nearest.name);
  for (std::size_t i = 0; i < std::min(fields.size(), most_listed); ++i)
    diagnostic.advice += (i > 0 ? ", " : "") + fields[i].name;
  if (fields.size() > most_listed)
    diagnostic.advice += fmt::format(" and {} more", fields.size() - most_listed);
  return diagnostic;
}

std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string> &known) {
  const auto distance = [&](const std::string &other) { return edit_distance(other, name); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  return nearest != known.end() && distance(*nearest) <= (name.size() + 1) / 2 ? std::optional(*nearest) : std::nullopt;
}

void throw_all(std::vector<Diagnostic> diagnostics) {
  if (!diagnostics.empty())
    throw Error(std::move(diagnostics));
}

void warn(const std::string &message) {
  std::unique_lock lock(warning_handler().mutex);
  const auto receive = warning_handler().receive;
  lock.unlock();
  if (receive)
    receive(message);
  else
    std::fputs(fmt::format("ravel: warning: {}\n", message).c_str(), stderr);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace detail

void on_warning(std::function<void(const std::string &)> handler) {
  const std::lock_guard lock(detail::warning_handler().mutex);
  detail::warning_handler().receive = std::move(handler);
}

std::vector<Diagnostic> validate(Type type, std::string_view name) {
  std::vector<Diagnostic> found;
  detail::collect_opaque(type, std::string(name), found);
  return found;
}

} // namespace ravel
