#include "unittests/failures/heap.h"

#include <ravel/device.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#include <dlfcn.h>

namespace ravel::test {
namespace {

/// It lies before each object.
struct alignas(std::max_align_t) Tag {
  bool is_ravels;
};

std::atomic<std::int64_t> live = 0;
thread_local std::int64_t calls = 0;
thread_local std::int64_t first_to_fail = 0;
thread_local std::int64_t last_to_fail = 0;

bool is_in_ravel(const void *code) {
  static const dl_find_object library = [] {
    dl_find_object found{};
    _dl_find_object(reinterpret_cast<void *>(&cuda_device_count), &found);
    return found;
  }();
  return code >= library.dlfo_map_start && code < library.dlfo_map_end;
}

void *allocate(std::size_t size, const void *caller) {
  const bool is_ravels = is_in_ravel(caller);
  calls += is_ravels ? 1 : 0;
  if (is_ravels && calls >= first_to_fail && calls <= last_to_fail)
    return nullptr;
  void *memory = std::malloc(sizeof(Tag) + size);
  live += memory && is_ravels ? 1 : 0;
  return memory ? new (memory) Tag{is_ravels} + 1 : nullptr;
}

void release(void *object) {
  if (!object)
    return;
  Tag *tag = static_cast<Tag *>(object) - 1;
  live -= tag->is_ravels ? 1 : 0;
  std::free(tag);
}

} // namespace

std::int64_t live_objects() { return live; }

void fail_allocation(std::int64_t nth, std::int64_t more) {
  calls = 0;
  first_to_fail = nth;
  last_to_fail = nth + more;
}

bool has_allocation_failed() { return first_to_fail > 0 && calls >= first_to_fail; }

} // namespace ravel::test

void *operator new(std::size_t size) {
  if (void *object = ravel::test::allocate(size, __builtin_return_address(0)))
    return object;
  throw std::bad_alloc();
}
void *operator new(std::size_t size, const std::nothrow_t & /*tag*/) noexcept {
  return ravel::test::allocate(size, __builtin_return_address(0));
}
void operator delete(void *object) noexcept { ravel::test::release(object); }
void operator delete(void *object, std::size_t /*size*/) noexcept { ravel::test::release(object); }
