// ../check puts an #include of each public header above this line.

#include <ravel/files.h>

#include <cstdio>
#include <limits>

int main() {
  // A library that was compiled with -ffast-math cannot tell a NaN.
  const std::string text = ravel::to_json(std::numeric_limits<double>::quiet_NaN());
  std::puts(text.c_str());
  return text == "NaN" ? 0 : 1;
}
