#pragma once

#include "ptx/program.h"

#include <string_view>

namespace ptxsim {

inline constexpr unsigned warp_size = 32;

/// Where a thread stands in its launch.
struct Position {
  Dim3 thread, block_size, block, grid_size;
  std::uint32_t lane;
};

struct SpecialRegister {
  std::string_view name;
  std::uint32_t (*value)(const Position &);
};

/// These take consecutive slots from `first_special_slot`.
inline constexpr SpecialRegister special_registers[] = {
    {"%tid.x", [](const Position &at) { return at.thread.x; }},
    {"%tid.y", [](const Position &at) { return at.thread.y; }},
    {"%tid.z", [](const Position &at) { return at.thread.z; }},
    {"%ntid.x", [](const Position &at) { return at.block_size.x; }},
    {"%ntid.y", [](const Position &at) { return at.block_size.y; }},
    {"%ntid.z", [](const Position &at) { return at.block_size.z; }},
    {"%ctaid.x", [](const Position &at) { return at.block.x; }},
    {"%ctaid.y", [](const Position &at) { return at.block.y; }},
    {"%ctaid.z", [](const Position &at) { return at.block.z; }},
    {"%nctaid.x", [](const Position &at) { return at.grid_size.x; }},
    {"%nctaid.y", [](const Position &at) { return at.grid_size.y; }},
    {"%nctaid.z", [](const Position &at) { return at.grid_size.z; }},
    {"%laneid", [](const Position &at) { return at.lane; }},
    {"%lanemask_lt", [](const Position &at) { return (1U << at.lane) - 1; }},
    {"%lanemask_le", [](const Position &at) { return (2U << at.lane) - 1; }},
    {"WARP_SZ", [](const Position &) { return warp_size; }},
};

} // namespace ptxsim
