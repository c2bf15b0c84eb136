// Runs the `ravel` blocks of Markdown pages in order, in one session and one empty folder for each page.
// The block right below a snippet, with only blank lines between them, says what must happen:
//
//   output          it succeeds and prints exactly this
//   error           it fails with exactly this message, in which it is called example.rvl
//   text            it succeeds, and what it prints depends on the machine
//   none of these   it succeeds and prints nothing

#include <ravel/error.h>
#include <ravel/session.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <utility>

namespace {

namespace fs = std::filesystem;

struct Block {
  std::string tag;
  int line = 0;
  bool follows_block = false;
  std::string text{};
};

std::vector<Block> read_blocks(const fs::path &page) {
  constexpr std::string_view fence = "```";
  std::ifstream file(page);
  if (!file)
    throw std::runtime_error("cannot read " + page.string());
  std::vector<Block> blocks;
  bool is_open = false;
  bool follows_block = false;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with(fence)) {
      if (!is_open)
        blocks.push_back({line.substr(fence.size()), number, follows_block});
      is_open = !is_open;
      follows_block = true;
    } else if (is_open) {
      blocks.back().text += line + '\n';
    } else if (!line.empty()) {
      follows_block = false;
    }
  }
  if (is_open)
    throw std::runtime_error(page.string() + " ends inside a block");
  return blocks;
}

/// The working folder for as long as it lives.
class ScratchFolder {
public:
  ScratchFolder() {
    if (!mkdtemp(path_.data()))
      throw std::system_error(errno, std::generic_category(), path_);
    fs::current_path(path_);
  }
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::current_path(previous_, ignored);
    fs::remove_all(path_, ignored);
  }

private:
  fs::path previous_ = fs::current_path();
  std::string path_ = fs::absolute(fs::temp_directory_path() / "ravel-docs-XXXXXX");
};

bool check_page(const fs::path &page, const std::string &device) {
  const std::vector<Block> blocks = read_blocks(page);
  const ScratchFolder folder;
  std::string printed;
  ravel::Session session({.device = device, .output = [&](std::string_view text) { printed += text; }});
  int snippets = 0;
  int wrong = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].tag != "ravel")
      continue;
    ++snippets;
    std::string outcome = "output";
    try {
      session.run(blocks[i].text, "example.rvl");
    } catch (const ravel::Error &error) {
      outcome = "error";
      printed += error.what() + std::string("\n");
    }
    const std::string actual = std::exchange(printed, {});

    Block expected{"output"};
    if (i + 1 < blocks.size() && blocks[i + 1].follows_block)
      if (const Block &below = blocks[i + 1]; below.tag == "output" || below.tag == "error" || below.tag == "text")
        expected = below;
    if (expected.tag == "text" ? outcome == "output" : outcome == expected.tag && actual == expected.text)
      continue;
    ++wrong;
    std::cout << page.string() << ':' << blocks[i].line << ": the page shows this " << expected.tag << ":\n"
              << expected.text << "but the snippet gives this " << outcome << ":\n"
              << actual << '\n';
  }
  std::cout << page.string() << ": " << snippets << " snippets on " << device << ", " << wrong << " wrong\n";
  return wrong == 0;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc < 3) {
    std::cerr << "usage: run-snippets DEVICE PAGE.md...\n";
    return 2;
  }
  setenv("RAVEL_CACHE_SIZE", "0", 1); // leaves the user's disk cache alone
  bool all_agree = true;
  for (int i = 2; i < argc; ++i)
    all_agree &= check_page(argv[i], argv[1]);
  return all_agree ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
