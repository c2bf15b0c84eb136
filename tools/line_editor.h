#pragma once

#include <ravel/session.h>

#include <histedit.h>

#include <deque>

namespace ravel::tools {

/// Reads lines from the terminal through libedit, to which it adds Ctrl-C, completion and bracketed paste.
class LineEditor {
public:
  /// Receives the line up to the cursor.
  using Completer = std::function<Session::Completions(std::string_view)>;

  struct Line {
    enum class End { enter, ctrl_c, end_of_input };

    End end;
    std::string text{}; ///< several lines, if it was recalled from the history or Alt-Enter was used
  };

  /// Needs `take_over_keyboard` to have been called. It draws on `screen`.
  LineEditor(std::FILE *screen, Completer completer);
  LineEditor(const LineEditor &) = delete;
  LineEditor &operator=(const LineEditor &) = delete;

  Line read(std::string_view prompt);
  /// Whether the next line will come from the same paste as the last.
  bool is_pasting() const { return !pasted_lines_.empty(); }
  /// Adds to what the arrow keys and Ctrl-R recall. False if it only repeats the last entry.
  bool remember(const std::string &entry);

private:
  /// One of libedit's CC_ codes, which tell it what to do after a command.
  using Reaction = unsigned char;

  static LineEditor &owner(EditLine *editor);
  template <Reaction (LineEditor::*command)()> void define(const wchar_t *name);
  void bind_keys();
  int next_character(wchar_t &character);
  void bracket_pastes(bool on);

  Reaction complete();
  Reaction paste();
  Reaction break_line();

  std::FILE *screen_;
  Completer completer_;
  std::string prompt_;
  std::deque<std::wstring> pasted_lines_; ///< each with its line break, which the last may lack
  std::unique_ptr<History, decltype(&history_end)> history_;
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
};

} // namespace ravel::tools
