#include "jit/launch/signature_table.h"

#include "jit/launch/signature.h"

namespace ravel::jit {
namespace {

// Limits, so that a capture or a constant that always changes cannot fill memory.
constexpr std::size_t most_lasting = 64;
constexpr std::size_t most_recent = 192;

} // namespace

std::shared_ptr<Signature> SignatureTable::find(Key key) {
  if (Signature *lasting = find_lasting(key))
    return lasting->shared_from_this();
  const std::lock_guard lock(mutex_);
  const auto found = recent_.find(key);
  if (found == recent_.end())
    return nullptr;
  found->second.last_use = ++clock_;
  return found->second.signature;
}

void SignatureTable::insert(Key key, std::shared_ptr<Signature> signature) {
  std::vector<std::int64_t> copy(key.begin(), key.end());
  const std::lock_guard lock(mutex_);
  if (lasting_count_ < most_lasting) {
    lasting_[bucket_of(key)].add({std::move(copy), std::move(signature)});
    ++lasting_count_;
    return;
  }
  if (recent_.size() == most_recent)
    recent_.erase(std::ranges::min_element(recent_, {}, [](const auto &entry) { return entry.second.last_use; }));
  recent_.emplace(std::move(copy), Recent{std::move(signature), ++clock_});
}

} // namespace ravel::jit
