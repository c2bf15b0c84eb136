#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bench {

/// Of the worst kernel in each respect.
struct Resources {
  int registers = 0;
  int spilled_bytes = 0;
  int local_bytes = 0;
  int occupancy = 100; ///< in percent, with blocks of 256 threads
};

/// What ptxas makes of some PTX files for sm_80, sm_90 or sm_120. It takes all of their kernels, unless some are named.
Resources assemble(const std::vector<std::filesystem::path> &files, const std::vector<std::string> &entries, int sm);

} // namespace bench
