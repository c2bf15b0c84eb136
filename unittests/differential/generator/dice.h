#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <vector>

namespace ravel::differential {

/// What shrinks a case. Wherever the generator could do something simpler, it asks whether that point is cut, so a
/// shrunken case is as well-typed and free of races as the first.
struct Pruning {
  std::set<std::uint64_t> cut;
  std::vector<std::uint64_t> met; ///< the points that were asked about, in order
};

/// Random numbers in a tree. Each part of a case has its own branch, so cutting one leaves the others as they were.
class Dice {
public:
  Dice(std::uint64_t seed, Pruning &pruning) : id_(mix(seed, 0)), pruning_(&pruning) {}

  Dice branch() { return {mix(id_, 3 * ++branches_), *pruning_}; }
  std::uint64_t bits() { return mix(id_, 3 * ++rolls_ + 1); }

  /// True unless this point is cut.
  bool keeps() { return !pruning_->cut.contains(pruning_->met.emplace_back(mix(id_, 3 * ++points_ + 2))); }

  int below(std::int64_t limit) { return static_cast<int>(bits() % limit); }
  int between(int lowest, int highest) { return lowest + below(highest - lowest + 1); }
  bool one_in(int count) { return below(count) == 0; }

  template <class T> T among(std::initializer_list<T> choices) { return choices.begin()[below(std::ssize(choices))]; }
  std::string word(std::initializer_list<const char *> choices) { return among(choices); }

  /// One of several things, or null if there are none. The choice stands when others are taken away.
  template <class Things, class Key> auto *by_key(const Things &things, Key key) {
    const std::uint64_t roll = bits();
    const auto best = std::ranges::min_element(things, {}, [&](const auto &each) { return mix(roll, key(each)); });
    return best == things.end() ? nullptr : &*best;
  }

private:
  static std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    std::uint64_t x = a + (b + 1) * 0x9e3779b97f4a7c15;
    for (int round = 0; round < 3; ++round)
      x = (x ^ (x >> 31)) * 0xd6e8feb86659fd93;
    return x ^ (x >> 32);
  }

  std::uint64_t id_;
  std::uint64_t branches_ = 0, rolls_ = 0, points_ = 0;
  Pruning *pruning_;
};

} // namespace ravel::differential
