#include "driver/options.h"

#include <cctype>
#include <cstdlib>
#include <string>

namespace ptxsim {
namespace {

constexpr std::pair<std::string_view, long long Options::*> fields[] = {
    {"driver_version", &Options::driver_version},
    {"sm", &Options::sm},
    {"devices", &Options::devices},
    {"multiprocessors", &Options::multiprocessors},
    {"max_grid_x", &Options::max_grid_x},
    {"memory_limit", &Options::memory_limit},
    {"pool_support", &Options::pool_support},
    {"seed", &Options::seed},
    {"jit_failure", &Options::jit_failure},
    {"strict_rounding", &Options::strict_rounding},
    {"instruction_limit", &Options::instruction_limit},
    {"shut_down", &Options::shut_down},
    {"capturing", &Options::capturing},
    {"count_sectors", &Options::count_sectors},
};

} // namespace

Options Options::from_environment() {
  Options options;
  for (const auto &[name, field] : fields) {
    std::string variable = "PTXSIM_";
    for (const char c : name)
      variable += static_cast<char>(std::toupper(c));
    if (const char *text = std::getenv(variable.c_str()); text && *text)
      options.*field = std::strtoll(text, nullptr, 10);
  }
  return options;
}

bool Options::set(std::string_view name, long long value) {
  for (const auto &[field_name, field] : fields)
    if (name == field_name) {
      this->*field = value;
      return true;
    }
  return false;
}

} // namespace ptxsim
