#include "kernels-ir/analysis/ownership.h"

#include "lib/data.h"

#include <algorithm>
#include <map>

namespace ravel::ir {
namespace {

constexpr int most_steps = 200;

bool has_index(const Monomial &term) { return term.index != no_op; }

/// Adds `scale * value` to `sum`. `scale` has no index.
bool add_scaled(const Survey &survey, Id value, Monomial scale, Affine &sum, int &steps) {
  const Function &f = survey.function;
  value = f.unchecked(value);
  const Op &op = f[value];
  if (++steps > most_steps || op.type != Scalar::i64)
    return false;
  if (op.code == Code::constant && scale.scales.empty()) {
    sum.constant = HostMachine::add(sum.constant, HostMachine::mul(op.value, scale.factor));
    return true;
  }
  const auto operand = [&](int i, std::int64_t factor) {
    return add_scaled(survey, op.operands[i], {no_op, HostMachine::mul(scale.factor, factor), scale.scales}, sum,
                      steps);
  };
  if (op.code == Code::add && (survey.varies(value) || f.constant(op.operands[1])))
    return operand(0, 1) && operand(1, 1);
  if (!survey.varies(value) || op.code == Code::index) {
    if (survey.varies(value))
      scale.index = value;
    else
      scale.scales.push_back(value);
    sum.terms.push_back(std::move(scale));
    return true;
  }
  if (op.code == Code::sub)
    return operand(0, 1) && operand(1, -1);
  if (op.code == Code::neg)
    return operand(0, -1);
  for (int side = 0; side < 2 && op.code == Code::mul; ++side) {
    if (const auto factor = f.constant(op.operands[side]))
      return operand(1 - side, *factor);
    if (survey.is_known_at_launch(op.operands[side])) {
      scale.scales.push_back(op.operands[side]);
      return operand(1 - side, 1);
    }
  }
  return false;
}

Wide magnitude(Wide value) { return value < 0 ? -value : value; }

} // namespace

std::optional<Affine> affine_form(const Survey &survey, Id value) {
  Affine sum;
  int steps = 0;
  if (!add_scaled(survey, value, {}, sum, steps))
    return std::nullopt;
  std::ranges::sort(sum.terms);
  return sum;
}

Wide coefficient(const Monomial &term, const Intervals::Found &intervals) {
  std::int64_t product = term.factor;
  for (const Id scale : term.scales)
    product = HostMachine::mul(product, static_cast<std::int64_t>(intervals[scale].low));
  return product;
}

Ownership::Ownership(const Survey &survey, std::span<const Access *const> accesses) {
  std::map<Id, Owner> owners;
  for (const Access *access : accesses) {
    std::vector<std::optional<Affine>> forms;
    forms.reserve(access->subscripts.size());
    for (const Access::Subscript &subscript : access->subscripts)
      forms.push_back(affine_form(survey, subscript.index));
    for (const Id index : survey.indices_around(access->id, access->outermost)) {
      if (survey.function[survey.owner(index)].code != Code::parallel)
        continue;
      const auto form = std::ranges::find_if(forms, [&](const std::optional<Affine> &each) {
        return each && std::ranges::count(each->terms, index, &Monomial::index) > 0;
      });
      if (form == forms.end()) {
        possible_ = false;
        return;
      }
      const Owner own{static_cast<std::size_t>(form - forms.begin()), (*form)->terms, (*form)->constant,
                      (*form)->constant};
      Owner &owner = owners.try_emplace(index, own).first->second;
      possible_ &= owner.position == own.position && owner.terms == own.terms;
      owner.least = std::min(owner.least, own.least);
      owner.most = std::max(owner.most, own.most);
    }
  }
  for (auto &[index, owner] : owners) {
    std::erase_if(owner.terms, std::not_fn(has_index));
    const bool is_evident = owner.terms.size() == 1 && owner.terms[0].scales.empty();
    if (is_evident)
      possible_ &= magnitude(owner.terms[0].factor) > Wide{owner.most} - owner.least;
    else
      undecided_.push_back(std::move(owner));
  }
}

std::vector<Id> Ownership::values() const {
  std::vector<Id> needed;
  for (const Owner &owner : undecided_)
    for (const Monomial &term : owner.terms) {
      needed.push_back(term.index);
      needed.insert(needed.end(), term.scales.begin(), term.scales.end());
    }
  return needed;
}

/// Like the digits of a number: each index must step over all that the smaller ones and the constants can reach.
bool Ownership::holds(const Intervals::Found &intervals) const {
  return possible_ && std::ranges::all_of(undecided_, [&](const Owner &owner) {
           const auto step_of = [&](Id index) {
             Wide sum = 0;
             for (const Monomial &term : owner.terms)
               sum += term.index == index ? coefficient(term, intervals) : 0;
             return std::min(magnitude(sum), highest(Scalar::i64) / most_steps);
           };
           const auto span_of = [&](Id index) {
             return std::max<Wide>(intervals[index].high - intervals[index].low, 0);
           };
           return std::ranges::all_of(owner.terms, [&](const Monomial &term) {
             Wide reach = Wide{owner.most} - owner.least;
             Id previous = no_op; // the terms of one index are adjacent
             for (const Monomial &other : owner.terms)
               if (std::exchange(previous, other.index) != other.index && other.index != term.index &&
                   step_of(other.index) <= step_of(term.index))
                 reach += step_of(other.index) * span_of(other.index);
             return span_of(term.index) == 0 || step_of(term.index) > reach;
           });
         });
}

} // namespace ravel::ir
