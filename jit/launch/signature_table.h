#pragma once

#include "jit/launch/growing_list.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace ravel::jit {

class Signature;

/// The signatures of one kernel. The first few last as long as it does, so a launch that finds one of those writes to
/// no memory that threads share. Of the rest, the least recently used are dropped.
class SignatureTable {
public:
  using Key = std::span<const std::int64_t>;

  /// Null if it is not among the first few.
  Signature *find_lasting(Key key) const {
    // With a predicate it is a loop, which is quicker than memcmp on a few words.
    const auto has_key = [&](const Lasting &each) { return std::ranges::equal(each.key, key, std::equal_to()); };
    const Lasting *found = lasting_[bucket_of(key)].find(has_key);
    return found ? found->signature.get() : nullptr;
  }

  /// Null if there is none.
  std::shared_ptr<Signature> find(Key key);
  void insert(Key key, std::shared_ptr<Signature> signature);

private:
  static constexpr int bucket_bits = 4;

  struct Lasting {
    std::vector<std::int64_t> key;
    std::shared_ptr<Signature> signature;
  };
  struct Recent {
    std::shared_ptr<Signature> signature;
    std::uint64_t last_use;
  };
  struct KeyOrder {
    using is_transparent = void;
    bool operator()(Key a, Key b) const { return std::ranges::lexicographical_compare(a, b); }
  };

  static std::size_t bucket_of(Key key) {
    std::uint64_t hash = 0;
    for (const std::int64_t word : key)
      hash = (hash + word) * 0x9e3779b97f4a7c15;
    return hash >> (64 - bucket_bits);
  }

  std::array<GrowingList<Lasting>, 1 << bucket_bits> lasting_;

  std::mutex mutex_;
  std::size_t lasting_count_ = 0;
  std::map<std::vector<std::int64_t>, Recent, KeyOrder> recent_;
  std::uint64_t clock_ = 0;
};

} // namespace ravel::jit
