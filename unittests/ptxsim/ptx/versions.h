// Which PTX versions go with which drivers and chips. A PTX version is written 10 * major + minor.
#pragma once

#include <optional>

namespace ptxsim {

constexpr int newest_ptx_of_driver(int driver_version) {
  constexpr struct {
    int driver, ptx;
  } releases[] = {{13000, 90}, {12090, 88}, {12080, 87}, {12070, 86}, {12050, 85}, {12040, 84}, {12030, 83},
                  {12020, 82}, {12010, 81}, {12000, 80}, {11080, 78}, {11070, 77}, {11060, 76}, {11050, 75},
                  {11040, 74}, {11030, 73}, {11020, 72}, {11010, 71}, {11000, 70}};
  for (const auto &release : releases)
    if (driver_version >= release.driver)
      return release.ptx;
  return 63;
}

/// Is absent for a chip that the simulator does not know.
constexpr std::optional<int> oldest_ptx_of_sm(int sm) {
  constexpr struct {
    int sm, ptx;
  } chips[] = {{75, 63}, {80, 70},  {86, 71},  {87, 74},  {88, 90},  {89, 78},
               {90, 78}, {100, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}};
  for (const auto &chip : chips)
    if (sm == chip.sm)
      return chip.ptx;
  return std::nullopt;
}

} // namespace ptxsim
