#include "jit/lower/wide_plan.h"

#include <algorithm>
#include <map>

namespace ravel::jit {

using namespace ir;

namespace {

std::vector<WidePlan::Chunk> cut_into_chunks(std::span<const std::int64_t> fields,
                                             std::span<const std::int64_t> lanes) {
  const int width = static_cast<int>(lanes.size());
  std::multimap<std::int64_t, WidePlan::Element> by_position;
  for (int field = 0; field < std::ssize(fields); ++field)
    for (int lane = 0; lane < width; ++lane)
      by_position.emplace(fields[field] + lanes[lane], WidePlan::Element{field, lane});
  std::vector<WidePlan::Chunk> chunks;
  for (const auto &[position, wanted] : by_position) {
    // Neighbouring lanes may want one element, as in a stencil. Each then needs a mask bit of its own.
    const auto has_room = [&](const WidePlan::Chunk &chunk) {
      return position < chunk.start + width && !chunk.elements[position - chunk.start];
    };
    auto chunk = std::ranges::find_if(chunks, has_room);
    if (chunk == chunks.end())
      chunk = chunks.insert(chunk, {position, std::vector<std::optional<WidePlan::Element>>(width)});
    chunk->elements[position - chunk->start] = wanted;
  }
  return chunks;
}

} // namespace

WidePlan::WidePlan(const Function &function, const std::vector<Id> &members, const Lanes &analysis, int register_bytes,
                   int first_lane) {
  const Op &first = function[members.front()];
  const int size = size_of(first.type);
  is_indexed = is_indexed_read(first, analysis);
  const auto position_of = [&](Id member) { return (function[member].value - first.value) / size; };
  for (const Id member : members)
    fields.push_back(position_of(member));
  std::ranges::sort(fields);
  fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
  for (const Id member : members)
    field_of_member.push_back(static_cast<int>(std::ranges::lower_bound(fields, position_of(member)) - fields.begin()));
  for (int lane = 0; lane < std::min(analysis.width(), register_bytes / size); ++lane)
    lanes.push_back(is_indexed ? lane * lane_gap : analysis.offsets(first.operands[1])[first_lane + lane] / size);
  chunks = cut_into_chunks(fields, lanes);
}

} // namespace ravel::jit
