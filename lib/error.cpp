// The text of an error, made from its diagnostics.

#include "lib/diagnostics.h"
#include "lib/utf8.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {
namespace {

std::string_view summary(Fault fault) {
  switch (fault) {
  case Fault::not_bitstype: return "a field is not a bitstype";
  case Fault::unequal_length: return "lengths differ";
  case Fault::bad_offsets: return "bad list offsets";
  case Fault::bad_layout: return "bad description of data";
  case Fault::memory_space: return "data is in the wrong memory space";
  case Fault::argument_count: return "wrong number of arguments";
  case Fault::unknown_field: return "unknown field";
  case Fault::endless_recursion: return "recursion does not end";
  case Fault::too_large: return "a limit is exceeded";
  case Fault::out_of_memory: return "out of memory";
  case Fault::type: return "type error";
  case Fault::read_only: return "write to something read-only";
  case Fault::scope: return "not allowed here";
  case Fault::overlap: return "written data overlaps other data";
  case Fault::race: return "parallel iterations depend on each other";
  case Fault::out_of_range: return "index out of range";
  case Fault::division_by_zero: return "division by zero";
  case Fault::assertion: return "assertion failed";
  case Fault::no_device: return "device not available";
  case Fault::driver: return "the CUDA driver failed";
  case Fault::file: return "cannot use a file";
  case Fault::syntax: return "syntax error";
  case Fault::unknown_name: return "unknown name";
  case Fault::interrupted: return "interrupted";
  case Fault::unsupported: return "not supported";
  case Fault::internal: break;
  }
  return "internal error, which is a bug in Ravel";
}

std::string headline(const std::vector<Diagnostic> &all, const std::string &kernel) {
  const Fault first = all.front().fault;
  const bool one_kind = std::ranges::all_of(all, [&](const Diagnostic &d) { return d.fault == first; });
  if (one_kind && first == Fault::not_bitstype) {
    const std::string fields = detail::counted(all.size(), "field");
    const char *are_not = all.size() == 1 ? "is not a bitstype" : "are not bitstypes";
    return kernel.empty() ? fmt::format("{} {}", fields, are_not)
                          : fmt::format("kernel '{}' uses {} that {}", kernel, fields, are_not);
  }
  const std::string what = one_kind ? std::string(summary(first)) : detail::counted(all.size(), "fault");
  return kernel.empty() ? what : fmt::format("kernel '{}': {}", kernel, what);
}

/// The source line, cut to the part around the column if it is long, with a caret under that column.
std::string excerpt(const Diagnostic &d, const std::string &indent) {
  constexpr unsigned reach = 80;
  std::string shown;
  std::string lead;
  unsigned column = 0;
  for (const char byte : d.source_line) {
    column += detail::starts_character(byte) ? 1 : 0;
    if (column + reach < d.column || column > d.column + reach)
      continue;
    shown += byte;
    if (detail::starts_character(byte) && column < d.column)
      lead += byte == '\t' ? '\t' : ' ';
  }
  const std::string number = std::to_string(d.line);
  return fmt::format("{0}{1} | {2}{0}{3} | {4}^", indent, number, shown, std::string(number.size(), ' '), lead);
}

void append(std::string &text, const Diagnostic &d) {
  const std::string indent = d.argument > 0 ? "\n    " : "\n  ";
  text += indent;
  for (const std::string &column : {d.path, d.type})
    if (!column.empty())
      text += column + "  ";
  text += d.reason;

  std::string detail = d.use;
  if (d.line > 0)
    detail += fmt::format("{}at {}:{}", d.use.empty() ? "" : " ", d.file, d.line);
  if (d.line > 0 && d.column > 0)
    detail += fmt::format(":{}", d.column);
  if (!d.advice.empty())
    detail += (detail.empty() ? "" : ": ") + d.advice;
  if (!detail.empty())
    text += indent + "  " + detail;
  if (!d.source_line.empty())
    text += excerpt(d, indent + "  ");
  // A recursion that does not end has hundreds, and its two ends tell the story.
  constexpr std::size_t shown_at_each_end = 4;
  for (std::size_t i = 0; i < d.calls.size(); ++i) {
    if (i < shown_at_each_end || i + shown_at_each_end >= d.calls.size())
      text += fmt::format("{}  in {}", indent, d.calls[i]);
    else if (i == shown_at_each_end)
      text += fmt::format("{}  ... {} more", indent, d.calls.size() - 2 * shown_at_each_end);
  }
}

} // namespace

struct Error::Report {
  std::vector<Diagnostic> diagnostics;
  std::string kernel;
  std::string text;
};

Error::Error(Diagnostic diagnostic) : Error(std::vector<Diagnostic>{std::move(diagnostic)}) {}

Error::Error(std::vector<Diagnostic> diagnostics, std::string kernel) {
  if (diagnostics.empty())
    diagnostics.push_back({.reason = "an error was made without a diagnostic"});
  std::ranges::stable_sort(diagnostics, {}, &Diagnostic::argument);
  std::string text = "error: " + headline(diagnostics, kernel);
  int argument = 0;
  for (const Diagnostic &d : diagnostics) {
    if (std::exchange(argument, d.argument) != d.argument)
      text += fmt::format("\n  argument {}, {}: {}", d.argument, d.argument_name, d.argument_type);
    append(text, d);
  }
  report_ = std::make_shared<Report>(Report{std::move(diagnostics), std::move(kernel), std::move(text)});
}

const char *Error::what() const noexcept { return report_->text.c_str(); }
const std::string &Error::kernel() const noexcept { return report_->kernel; }
const std::vector<Diagnostic> &Error::diagnostics() const noexcept { return report_->diagnostics; }
Fault Error::fault() const noexcept { return report_->diagnostics.front().fault; }

} // namespace ravel
