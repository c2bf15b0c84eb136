#include "jit/cpu/threads.h"

#include "jit/fork.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <map>
#include <mutex>
#include <thread>

#include <sched.h>

#ifdef RAVEL_ANNOTATES_FOR_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace ravel::jit {
namespace {

/// Shows TSan an order that oneTBB keeps, since it cannot see into that library. It costs nothing in other builds.
struct Handover {
#ifdef RAVEL_ANNOTATES_FOR_TSAN
  void give() { __tsan_release(this); }
  void take() { __tsan_acquire(this); }
#else
  void give() {}
  void take() {}
#endif
};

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

/// Linux may wake a worker on the core that woke it, and leave both there for as long as they take turns to sleep.
void leave_core(int core) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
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
  Handover start;
  Handover end;
  start.give();
  const auto loop = [&, caller = std::this_thread::get_id(), core = sched_getcpu()] {
    tbb::parallel_for(Range(0, count, grain), [&](const Range &piece) {
      if (std::this_thread::get_id() != caller && sched_getcpu() == core)
        leave_core(core);
      start.take();
      run(piece.begin(), piece.end());
      end.give();
    });
  };
  // With no limit it stays in the caller's arena, so an application that uses oneTBB is not oversubscribed.
  if (threads == all_threads())
    loop();
  else
    arena_of(threads).execute(loop);
  end.take();
}

} // namespace ravel::jit
