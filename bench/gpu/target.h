#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

/// A bound that some cases' figures must keep to.
class Target {
public:
  enum class Bound : std::uint8_t { at_least, at_most };

  Target(std::string figure, Bound bound, double limit) : figure_(std::move(figure)), bound_(bound), limit_(limit) {}

  /// A figure that is not finite was not measured.
  void add(const std::string &name, double figure);
  /// One line: "met" with the worst figure, "MISSED" with all that miss, or "not run".
  void print() const;

private:
  std::string figure_;
  Bound bound_;
  double limit_;
  std::vector<std::pair<double, std::string>> figures_;
};

} // namespace bench
