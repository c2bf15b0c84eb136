#pragma once

#include "lib/utf8.h"

#include <algorithm>
#include <string>
#include <vector>

namespace ravel::detail {

/// Lines of text in columns, two spaces apart. The last cell of a line may be of any length.
class Table {
public:
  void add(std::vector<std::string> cells) { lines_.push_back(std::move(cells)); }
  /// For reports in which an unrolled loop would repeat a line.
  void add_once(std::vector<std::string> cells) {
    if (std::ranges::find(lines_, cells) == lines_.end())
      add(std::move(cells));
  }

  bool empty() const { return lines_.empty(); }

  std::string text(std::string_view indent = "  ") const {
    std::vector<std::size_t> widths;
    for (const std::vector<std::string> &line : lines_) {
      widths.resize(std::max(widths.size(), line.size()));
      for (std::size_t i = 0; i + 1 < line.size(); ++i)
        widths[i] = std::max<std::size_t>(widths[i], character_count(line[i]));
    }
    std::string all;
    for (const std::vector<std::string> &line : lines_) {
      all += indent;
      for (std::size_t i = 0; i < line.size(); ++i)
        all += line[i] + std::string(i + 1 < line.size() ? widths[i] + 2 - character_count(line[i]) : 0, ' ');
      all.erase(all.find_last_not_of(' ') + 1);
      all += '\n';
    }
    return all;
  }

private:
  std::vector<std::vector<std::string>> lines_;
};

} // namespace ravel::detail
