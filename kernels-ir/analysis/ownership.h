#pragma once

// Whether the iterations of a parallel loop keep to places of their own.

#include "kernels-ir/analysis/intervals.h"

namespace ravel::ir {

/// `factor * scales... * index`. A term without an index does not change while the loop runs.
struct Monomial {
  Id index = no_op;
  std::int64_t factor = 1;
  std::vector<Id> scales{};

  auto operator<=>(const Monomial &) const = default;
};

/// A subscript as a sum of monomials and a constant.
struct Affine {
  std::vector<Monomial> terms;
  std::int64_t constant = 0;
};

/// Nothing if it depends on anything that varies but loop indices.
std::optional<Affine> affine_form(const Survey &survey, Id value);

/// The value of `factor * scales...` at this launch.
Wide coefficient(const Monomial &term, const Intervals::Found &intervals);

/// For accesses to one leaf within one outermost parallel loop: no two iterations may reach the same element.
class Ownership {
public:
  Ownership(const Survey &survey, std::span<const Access *const> accesses);

  bool is_possible() const { return possible_; }
  /// The values whose intervals `holds` asks for. None if the answer does not depend on the launch.
  std::vector<Id> values() const;
  bool holds(const Intervals::Found &intervals) const;

private:
  /// The subscript that tells one parallel index's iterations apart, with the constants that the accesses add to it.
  struct Owner {
    std::size_t position;
    std::vector<Monomial> terms;
    std::int64_t least;
    std::int64_t most;
  };

  bool possible_ = true;
  std::vector<Owner> undecided_;
};

} // namespace ravel::ir
