#include "tools/line_editor.h"

#include "tools/keyboard.h"
#include "tools/terminal.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::tools {
namespace {

constexpr int entries_recalled = 10'000;
constexpr const char *indentation = "  ";
/// Tells libedit which parts of a prompt take no room.
constexpr const char *invisible_mark = "\1";
constexpr const wchar_t *paste_start = L"\033[200~";
constexpr std::wstring_view paste_end = L"\033[201~";

/// Where they differ from libedit's Emacs keys. Terminals disagree about Home and End.
constexpr std::pair<const char *, const char *> key_bindings[] = {
    {"^I", "ravel-complete"},      {"\\e[200~", "ravel-paste"},       {"\\e^M", "ravel-break-line"},
    {"\\e^J", "ravel-break-line"}, {"^R", "em-inc-search-prev"},      {"^W", "ed-delete-prev-word"},
    {"^U", "vi-kill-line-prev"},   {"\\e[3~", "ed-delete-next-char"}, {"\\e[1~", "ed-move-to-beg"},
    {"\\e[4~", "ed-move-to-end"},  {"\\e[1;5D", "ed-prev-word"},      {"\\e[1;5C", "em-next-word"},
    {"\\e[1;5A", "ed-prev-line"},  {"\\e[1;5B", "ed-next-line"},
};

/// The words are sorted, so the first and the last differ soonest.
std::string common_prefix(const std::vector<std::string> &words) {
  const std::string &first = words.front();
  std::size_t size = std::ranges::mismatch(first, words.back()).in1 - first.begin();
  while (size > 0 && (first[size] & 0xc0) == 0x80) // inside a UTF-8 character
    --size;
  return first.substr(0, size);
}

std::string in_columns(const std::vector<std::string> &words, std::size_t width) {
  const std::size_t column_width = std::ranges::max(words, {}, &std::string::size).size() + 2;
  const std::size_t columns = std::max<std::size_t>(1, width / column_width);
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool ends_row = (i + 1) % columns == 0 || i + 1 == words.size();
    text += ends_row ? words[i] + '\n' : fmt::format("{:<{}}", words[i], column_width);
  }
  return text;
}

/// Reads up to the end of a bracketed paste, whose line breaks may be CR, LF or both.
std::deque<std::wstring> read_pasted_lines(EditLine *editor) {
  std::wstring text;
  for (wchar_t next = 0, last = 0; !ctrl_c_flag() && el_wgetc(editor, &next) == 1; last = next) {
    if (last != L'\r' || next != L'\n')
      text += next == L'\r' ? L'\n' : next;
    if (text.ends_with(paste_end)) {
      text.resize(text.size() - paste_end.size());
      break;
    }
  }
  std::deque<std::wstring> lines;
  for (const wchar_t character : text) {
    if (lines.empty() || lines.back().ends_with(L'\n'))
      lines.emplace_back();
    lines.back() += character;
  }
  return lines;
}

} // namespace

LineEditor::LineEditor(std::FILE *screen, Completer completer)
    : screen_(screen), completer_(std::move(completer)), history_(history_init(), history_end),
      editor_(el_init("ravel", stdin, screen, stderr), el_end) {
  if (!history_ || !editor_)
    throw std::bad_alloc();
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, entries_recalled);
  history(history_.get(), &event, H_SETUNIQUE, 1);

  const auto prompt = +[](EditLine *editor) { return owner(editor).prompt_.data(); };
  const auto reader = +[](EditLine *editor, wchar_t *character) { return owner(editor).next_character(*character); };
  el_set(editor_.get(), EL_CLIENTDATA, this);
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_PROMPT_ESC, prompt, *invisible_mark);
  el_wset(editor_.get(), EL_GETCFN, reader);
  bind_keys();
}

LineEditor::Line LineEditor::read(std::string_view prompt) {
  // The space comes last because libedit drops an escape sequence that ends a prompt.
  prompt_ = paint(screen_, Colour::green, prompt, invisible_mark) + ' ';
  if (is_pasting())
    el_wpush(editor_.get(), paste_start);

  // libedit would show the prompt first, and keys typed in between would be echoed and edited by the terminal.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  bracket_pastes(true);
  int size = 0;
  const char *typed = el_gets(editor_.get(), &size);
  bracket_pastes(false);

  if (ctrl_c_flag().exchange(false)) {
    pasted_lines_.clear();
    return {Line::End::ctrl_c};
  }
  if (!typed) {
    send(screen_, "\n");
    return {Line::End::end_of_input};
  }
  std::string text = typed;
  if (text.ends_with('\n'))
    text.pop_back();
  return {Line::End::enter, std::move(text)};
}

bool LineEditor::remember(const std::string &entry) {
  HistEvent event;
  return history(history_.get(), &event, H_ENTER, entry.c_str()) > 0;
}

LineEditor &LineEditor::owner(EditLine *editor) {
  void *self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor *>(self);
}

template <LineEditor::Reaction (LineEditor::*command)()> void LineEditor::define(const wchar_t *name) {
  const auto call = +[](EditLine *editor, wint_t) -> Reaction {
    // No exception may pass through libedit, which is C.
    try {
      return (owner(editor).*command)();
    } catch (const std::exception &) {
      return CC_ERROR;
    }
  };
  el_wset(editor_.get(), EL_ADDFN, name, name, call);
}

void LineEditor::bind_keys() {
  el_set(editor_.get(), EL_EDITOR, "emacs");
  define<&LineEditor::complete>(L"ravel-complete");
  define<&LineEditor::paste>(L"ravel-paste");
  define<&LineEditor::break_line>(L"ravel-break-line");
  for (const auto &[key, command] : key_bindings)
    el_set(editor_.get(), EL_BIND, key, command, nullptr);
}

/// Returns the number of characters read, as libedit expects.
int LineEditor::next_character(wchar_t &character) {
  for (;;) {
    switch (const Key key = read_key(); key.kind) {
    case Key::Kind::character: character = key.character; return 1;
    // As Enter, it ends a search too and moves below the text, which `read` then throws away.
    case Key::Kind::ctrl_c: character = L'\n'; return 1;
    case Key::Kind::end_of_input: return 0;
    case Key::Kind::window_resized: el_resize(editor_.get()); break;
    case Key::Kind::resumed:
      // The shell has had the terminal, and has left it in its own modes.
      el_set(editor_.get(), EL_PREP_TERM, 0);
      el_set(editor_.get(), EL_PREP_TERM, 1);
      bracket_pastes(true);
      send(screen_, "\r");
      el_set(editor_.get(), EL_REFRESH);
    }
  }
}

void LineEditor::bracket_pastes(bool on) {
  if (takes_escapes(screen_))
    send(screen_, on ? "\033[?2004h" : "\033[?2004l");
}

LineEditor::Reaction LineEditor::complete() {
  const LineInfo *line = el_line(editor_.get());
  const std::string before(line->buffer, line->cursor);
  if (before.find_first_not_of(" \t", before.rfind('\n') + 1) == std::string::npos) {
    el_insertstr(editor_.get(), indentation);
    return CC_REFRESH;
  }

  const auto [start, words] = completer_(before);
  if (words.empty())
    return CC_ERROR;
  const std::string prefix = common_prefix(words);
  if (const std::size_t typed = before.size() - start; prefix.size() > typed) {
    el_insertstr(editor_.get(), prefix.c_str() + typed);
  } else if (words.size() > 1) {
    const char *erase_below = takes_escapes(screen_) ? "\033[J" : "";
    send(screen_, fmt::format("\n{}{}", erase_below, in_columns(words, terminal_width(screen_))));
    el_set(editor_.get(), EL_REFRESH);
  }
  return CC_REFRESH;
}

/// Enters one line of a paste, so that each has its prompt. `read` comes back here for the next.
LineEditor::Reaction LineEditor::paste() {
  if (!is_pasting())
    pasted_lines_ = read_pasted_lines(editor_.get());
  if (!is_pasting())
    return CC_NORM;
  std::wstring line = std::move(pasted_lines_.front());
  pasted_lines_.pop_front();
  if (line.ends_with(L'\n')) {
    line.pop_back();
    el_wpush(editor_.get(), L"\n");
  }
  el_winsertstr(editor_.get(), line.c_str());
  return CC_REFRESH;
}

LineEditor::Reaction LineEditor::break_line() {
  el_insertstr(editor_.get(), "\n");
  return CC_REFRESH;
}

} // namespace ravel::tools
