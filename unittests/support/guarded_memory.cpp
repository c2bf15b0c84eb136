#include "unittests/support/guarded_memory.h"

#include "lib/scalar.h"

#include <algorithm>
#include <map>
#include <system_error>

#include <sys/mman.h>

namespace ravel::test {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t margin_bytes = 128;

/// By size. Mapping each row of a case anew would take longer than compiling its kernel.
std::multimap<std::size_t, std::byte *> spare_pages;

std::span<std::byte> take_pages(std::size_t bytes) {
  if (const auto spare = spare_pages.find(bytes); spare != spare_pages.end())
    return {spare_pages.extract(spare).mapped(), bytes};
  void *whole = mmap(nullptr, bytes + 2 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (whole == MAP_FAILED || mprotect(static_cast<std::byte *>(whole) + page_bytes, bytes, PROT_READ | PROT_WRITE) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot map guarded pages");
  return {static_cast<std::byte *>(whole) + page_bytes, bytes};
}

} // namespace

GuardedMemory::~GuardedMemory() {
  for (const auto &[start, buffer] : buffers_)
    spare_pages.emplace(buffer.pages.size(), buffer.pages.data());
}

std::int64_t GuardedMemory::allocate(std::int64_t bytes) {
  const std::size_t watched_bytes = bytes + margin_bytes;
  const std::span<std::byte> pages = take_pages(std::bit_ceil(std::max(watched_bytes, page_bytes)));
  const bool is_at_end = random_() % 3 != 0;
  const std::span<std::byte> watched = is_at_end ? pages.last(watched_bytes) : pages.first(watched_bytes);
  std::ranges::generate(watched, [&] { return static_cast<std::byte>(random_() >> 8); });
  const std::int64_t start = detail::address_of(watched.data() + (is_at_end ? margin_bytes : 0));
  buffers_.emplace(start, Buffer{pages, watched});
  return start;
}

void GuardedMemory::remember() {
  for (auto &[start, buffer] : buffers_)
    buffer.remembered.assign(buffer.watched.begin(), buffer.watched.end());
}

void GuardedMemory::restore(std::int64_t address, std::size_t bytes) {
  const Buffer &buffer = std::prev(buffers_.upper_bound(address))->second;
  std::memcpy(detail::pointer_at(address), &buffer.remembered[address - detail::address_of(buffer.watched.data())],
              bytes);
}

std::optional<std::int64_t> GuardedMemory::find_change() const {
  for (const auto &[start, buffer] : buffers_)
    if (const auto changed = std::ranges::mismatch(buffer.watched, buffer.remembered).in1;
        changed != buffer.watched.end())
      return detail::address_of(&*changed) - start;
  return std::nullopt;
}

} // namespace ravel::test
