#pragma once

#include "kernels-ir/analysis/lanes.h"

namespace ravel::jit {

/// Which registers' worth of memory hold what a group of accesses wants, for one register's worth of lanes.
/// Field f of lane l is element `fields[f] + lanes[l]` from the address of the group's first member.
struct WidePlan {
  struct Element {
    int field;
    int lane;
  };
  /// A register's worth of memory, and what is wanted of it.
  struct Chunk {
    std::int64_t start;
    std::vector<std::optional<Element>> elements;
  };

  WidePlan(const ir::Function &function, const std::vector<ir::Id> &members, const ir::Lanes &analysis,
           int register_bytes, int first_lane = 0);

  /// Not if the structs are so far apart that each register would hold one element.
  bool is_worthwhile() const {
    const std::size_t elements = fields.size() * lanes.size();
    return is_indexed ? ir::fewest_fields_for_rows * chunks.size() <= elements
                      : 2 * chunks.size() <= elements || lanes.size() <= 2;
  }

  /// Lanes with addresses of their own are planned as if they lay this far apart.
  static constexpr std::int64_t lane_gap = std::int64_t{1} << 48;
  bool is_indexed;

  std::vector<std::int64_t> fields; ///< ascending, without repeats
  std::vector<int> field_of_member;
  std::vector<std::int64_t> lanes;
  std::vector<Chunk> chunks;
};

} // namespace ravel::jit
