#include "jit/cpu/threads.h"

#include "jit/fork.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <map>
#include <mutex>

namespace ravel::jit {
namespace {

int all_threads() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

tbb::task_arena &arena_of(int threads) {
  static auto *const mutex = new std::mutex;
  static auto *const arenas = new std::map<int, tbb::task_arena>;
  const std::lock_guard lock(*mutex);
  return arenas->try_emplace(threads, threads).first->second;
}

} // namespace

int available_threads(int wanted) {
  if (wanted == 1 || was_forked_since_first_use<tbb::task_arena>())
    return 1;
  return wanted == 0 ? all_threads() : std::min(wanted, all_threads());
}

void run_on_threads(int threads, std::int64_t count, std::int64_t grain,
                    detail::FunctionRef<void(std::int64_t, std::int64_t)> run) {
  using Range = tbb::blocked_range<std::int64_t>;
  const auto loop = [&] {
    tbb::parallel_for(Range(0, count, grain), [&](const Range &piece) { run(piece.begin(), piece.end()); });
  };
  // With no limit it stays in the caller's arena, so an application that uses oneTBB is not oversubscribed.
  if (threads == all_threads())
    loop();
  else
    arena_of(threads).execute(loop);
}

} // namespace ravel::jit
