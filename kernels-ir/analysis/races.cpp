#include "kernels-ir/analysis/races.h"

#include "lib/diagnostics.h"
#include "lib/scratch.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace ravel::ir {
namespace {

/// A kernel with many accesses to one leaf is not searched pair by pair.
constexpr std::size_t most_suspects = 64;

} // namespace

RaceFinder::RaceFinder(const Survey &survey) : survey_(survey) {
  std::map<std::pair<Path, Id>, std::vector<const Access *>> groups;
  for (const Access &access : survey.accesses)
    if (access.outermost != no_op && survey.always_runs(access.id, access.outermost))
      groups[{access.leaf, access.outermost}].push_back(&access);
  std::set<Id> with_barriers; // which may be what orders the accesses
  survey.function.walk([&](Id id, const Op &op) {
    if (op.role == Role::blocks && survey.function.contains(op, Code::barrier))
      with_barriers.insert(id);
  });
  for (const auto &[key, group] : groups) {
    if (with_barriers.contains(key.second))
      continue;
    const auto first = std::span(group).first(std::min(group.size(), most_suspects));
    for (const Access *write : first)
      for (const Access *read : first)
        if (survey.function[read->id].code == Code::load && survey.function[write->id].code != Code::load &&
            suspects_.size() < most_suspects)
          consider(*read, *write);
  }
}

void RaceFinder::consider(const Access &read, const Access &write) {
  Suspect suspect{&read,
                  &write,
                  survey_.indices_around(read.id, read.outermost),
                  survey_.indices_around(write.id, write.outermost),
                  {},
                  {},
                  false};
  const auto same_index = [](const Access::Subscript &a, const Access::Subscript &b) { return a.index == b.index; };
  if (survey_.function[write.id].unique)
    return;
  // The very same place is worth a search at each launch only if it ignores a parallel index, as `a[0] = a[0] + x`
  // does.
  const auto is_affine = [&](const Access::Subscript &each) { return affine_form(survey_, each.index).has_value(); };
  if (std::ranges::equal(read.subscripts, write.subscripts, same_index) &&
      (!std::ranges::all_of(write.subscripts, is_affine) || Ownership(survey_, std::array{&write}).is_possible()))
    return;
  std::vector<Id> subscripts;
  for (const Access *access : {&read, &write})
    for (const Access::Subscript &subscript : access->subscripts)
      subscripts.push_back(subscript.index);
  const Slice computed(survey_.function, subscripts);
  suspect.has_literal_shifts =
      std::ranges::none_of(computed.steps(), [](const Slice::Step &step) { return step.op->code == Code::input; });
  std::vector<Id> values = suspect.read_indices;
  values.insert(values.end(), subscripts.begin(), subscripts.end());
  values.insert(values.end(), suspect.write_indices.begin(), suspect.write_indices.end());
  for (std::size_t position = 0; position < write.subscripts.size(); ++position) {
    std::optional<Affine> form = affine_form(survey_, write.subscripts[position].index);
    if (form)
      std::erase_if(form->terms, [](const Monomial &term) { return term.index == no_op; });
    if (form && form->terms.size() == 1)
      suspect.solvable.emplace_back(position, form->terms[0]);
  }
  suspect.intervals = Intervals(survey_, std::move(values));
  suspects_.push_back(std::move(suspect));
}

bool RaceFinder::is_witness(const Suspect &suspect, std::span<const std::int64_t> inputs, bool at_last) const {
  Scratch<4096> scratch;
  const auto is_parallel = [&](Id index) { return survey_.function[survey_.owner(index)].code == Code::parallel; };
  // A condition around the loop, or a length in memory, may be just what keeps the accesses apart. Then only a race
  // that two iterations would have whatever the arguments are is reported.
  const bool may_not_run = survey_.owner(suspect.read->outermost) != no_op;
  const auto range_of = [&](Id index, std::span<const Pin> pins) -> Interval {
    const auto [begin, end] = survey_.bounds_of(index);
    const Intervals::Found found = suspect.intervals.evaluate(inputs, &scratch, pins);
    if (begin != no_op && !found[begin].is_exact())
      return {1, 0};
    const Wide first = begin == no_op ? 0 : found[begin].low;
    const bool is_known = found[end].is_exact();
    if (is_known && !may_not_run)
      return {first, found[end].low - 1};
    if (!suspect.has_literal_shifts || (!is_known && !is_parallel(index)))
      return {1, 0};
    return {first, is_known ? std::min(found[end].low - 1, first + 1) : first + 1};
  };
  // Outermost first, since inner bounds may depend on outer indices.
  const auto pin_all = [&](const std::vector<Id> &indices, std::pmr::vector<Pin> &pins, const auto &choose) {
    return std::all_of(indices.rbegin(), indices.rend(), [&](Id index) {
      const Interval range = range_of(index, pins);
      pins.push_back({index, choose(index, range, pins.size())});
      return pins.back().value >= range.low && pins.back().value <= range.high;
    });
  };

  std::pmr::vector<Pin> reader(&scratch);
  // Alternate ends, so that a transposition is not tried only on its diagonal.
  if (!pin_all(suspect.read_indices, reader,
               [&](Id, Interval range, std::size_t n) { return at_last == (n % 2 == 0) ? range.high : range.low; }))
    return false;
  const Intervals::Found read = suspect.intervals.evaluate(inputs, &scratch, reader);

  std::pmr::vector<Pin> writer(&scratch);
  const auto solve = [&](Id index, Interval range, std::size_t) {
    for (const auto &[position, term] : suspect.solvable)
      if (const Wide step = term.index == index ? coefficient(term, read) : 0; step != 0) {
        const Intervals::Found at_zero = suspect.intervals.evaluate(inputs, &scratch, std::array{Pin{index, 0}});
        return (read[suspect.read->subscripts[position].index].low -
                at_zero[suspect.write->subscripts[position].index].low) /
               step;
      }
    return range.low;
  };
  if (!pin_all(suspect.write_indices, writer, solve))
    return false;
  const Intervals::Found written = suspect.intervals.evaluate(inputs, &scratch, writer);

  const auto same_element = [&](const Access::Subscript &a, const Access::Subscript &b) {
    return read[a.index].is_exact() && written[b.index].is_exact() && read[a.index].low == written[b.index].low;
  };
  const auto is_another_iteration = [&](const Pin &pin) {
    const auto other = std::ranges::find(writer, pin.index, &Pin::index);
    return is_parallel(pin.index) && other != writer.end() && other->value != pin.value;
  };
  return std::ranges::equal(suspect.read->subscripts, suspect.write->subscripts, same_element) &&
         std::ranges::any_of(reader, is_another_iteration);
}

void RaceFinder::check(std::span<const std::int64_t> inputs) const {
  const Function &f = survey_.function;
  for (const Suspect &suspect : suspects_)
    if (is_witness(suspect, inputs, false) || is_witness(suspect, inputs, true))
      throw Error(located({.fault = Fault::race,
                           .reason = fmt::format("is read where another iteration writes it, at line {}",
                                                 f[suspect.write->id].where.line),
                           .advice = "write to a second array, or use a serial loop, which keeps the order",
                           .argument = suspect.read->leaf.argument + 1,
                           .path = f.text_of(suspect.read->leaf),
                           .use = "read"},
                          f[suspect.read->id].where));
}

} // namespace ravel::ir
