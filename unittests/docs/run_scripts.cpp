// Runs texts of the kernel language in one session. Usage: run-scripts DEVICE json|tables [NAME TEXT]...

#include "unittests/docs/outcome.h"

#include <ravel/session.h>

int main(int argc, char **argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  ravel::SessionOptions options{.device = words.at(0)};
  if (words.at(1) == "tables")
    options.display_width = [] { return 100; };
  ravel::Session session(options);
  for (std::size_t i = 2; i < words.size(); i += 2)
    report_outcome([&] { session.run(words.at(i + 1), words[i]); });
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
