#include <unistd.h>

#include <cstdint>
#include <cstdlib>

// Debian's LLVM names temporary files with this function, which came in glibc 2.36. With a private one, a library
// that was built on Debian 12 also loads on glibc 2.35.
extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0)
    std::abort(); // as glibc's does
  return number;
}
