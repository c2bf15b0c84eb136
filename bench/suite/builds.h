#pragma once

// A file of plain C++ loops is compiled several times, as loops.cmake says. Each build implements the file's interface.

#include <cstdint>
#include <vector>

namespace bench {

struct Build {
  enum class Use : std::uint8_t {
    reference, ///< with the project's compiler and options: what every result is compared with
    native,
    avx2,
  };

  Use use;
  const char *compiler = "";
  const char *version = "";
  const char *options = "";
};

template <class Interface> struct BuiltLoops {
  Build build;
  const Interface *loops;
};

template <class Interface> std::vector<BuiltLoops<Interface>> &builds_of() {
  static std::vector<BuiltLoops<Interface>> all;
  return all;
}

#ifdef LOOPS_USE
/// A file of loops calls this when the program starts. It is static, since it differs from build to build.
template <class Interface> static bool add_this_build(const Interface &loops) {
#ifdef __clang__
  constexpr const char *version = __clang_version__;
#else
  constexpr const char *version = __VERSION__;
#endif
  builds_of<Interface>().push_back({{Build::Use::LOOPS_USE, LOOPS_COMPILER, version, LOOPS_OPTIONS}, &loops});
  return true;
}
#endif

} // namespace bench
