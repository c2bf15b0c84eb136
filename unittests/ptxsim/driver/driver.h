// The state behind the driver API, and the gate that every entry point goes through.
#pragma once

#include "driver/options.h"
#include "driver/work_queue.h"
#include "ptx/program.h"

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

namespace ptxsim {

inline constexpr int max_threads_per_block = 1024;
inline constexpr int max_block_z = 64;
inline constexpr int max_grid_y_and_z = 65535;
inline constexpr int max_threads_per_multiprocessor = 2048;
inline constexpr int max_blocks_per_multiprocessor = 32;
inline constexpr int default_shared_bytes = 48 << 10;
inline constexpr int max_pitch = 0x7fffffff;

/// The shared memory that a kernel may ask for.
constexpr int opt_in_shared_bytes(long long sm) { return (sm < 80 ? 64 : sm == 80 ? 163 : sm == 90 ? 227 : 99) << 10; }

struct Context {
  int retained = 0;
  unsigned long long id = 0;
  CUresult sticky_error = CUDA_SUCCESS;
  CUstream legacy_stream{};
  std::map<std::thread::id, CUstream> per_thread_streams;
};

struct Module {
  int device;
  std::shared_ptr<const Program> program; ///< Shared with the launches that are queued.
  std::vector<std::uint64_t> variables;
  std::map<const Kernel *, CUfunction> functions;
};

struct Function {
  CUmodule module;
  const Kernel *kernel;
  std::size_t max_dynamic_shared_bytes;
};

/// The caller's arrays, which must outlive a link.
struct JitOptions {
  unsigned count;
  CUjit_option *options;
  void **values;
};

struct Link {
  JitOptions jit;
  std::string ptx, image;
};

struct Event {
  int device;
  bool timed;
  Clock clock;
  std::optional<std::uint64_t> time; ///< Counted in pieces of work; absent until the event is recorded.
};

struct Pool {
  int device;
};

struct Tally {
  long long count = 0, bytes = 0;
};

struct Counters {
  long long launches = 0, module_loads = 0, links = 0, instructions = 0, allocations = 0, synchronizations = 0,
            faults = 0, calls = 0, pool_trims = 0, longest_threads = 0, sectors = 0;
  Tally host_to_device, device_to_host, device_to_device, peer_to_peer, host_to_host, memsets;
};

struct PlannedFailure {
  std::string function;
  int calls_left;
  CUresult code;
};

/// What must be in place before an entry point may run.
enum class Needs { nothing, init, context };

class Driver {
public:
  /// Never destroyed, so that static destructors elsewhere can still call the driver.
  static Driver &instance();

  void initialize();
  void admit(std::string_view function, Needs needs);
  CUresult refuse(std::string_view function, const Error &error);

  void check_device(int device) const;
  /// The device of this thread's current context, which must be usable.
  int current_device();
  void check_sticky_error(int device);
  void raise_sticky_error(int device, const Error &error);

  /// Gives the special handles their meaning, and refuses a stale one.
  CUstream resolve(CUstream stream);
  /// The same for a stream that is to be given work, and so must belong to the current context.
  CUstream resolve_own(CUstream stream);

  void unload(CUmodule module);
  void create_context(int device);
  void destroy_context(int device);

  template <class Handle> Handle new_handle() { return static_cast<Handle>(++last_handle_); }

  template <class Handle, class Object> Handle add(std::map<Handle, Object> &objects, Object object) {
    return objects.emplace(new_handle<Handle>(), std::move(object)).first->first;
  }

  std::mutex mutex;
  std::atomic<bool> in_forked_child = false;
  Options options = Options::from_environment();
  Counters counters;
  std::vector<PlannedFailure> planned_failures;
  std::string last_fault;

  GlobalMemory memory;
  WorkQueue queue{memory, [this](int device, const Error &error) { raise_sticky_error(device, error); }};
  std::map<int, Context> contexts;
  std::map<CUmodule, Module> modules;
  std::map<CUfunction, Function> functions;
  std::map<CUlinkState, Link> links;
  std::map<CUevent, Event> events;
  std::map<CUmemoryPool, Pool> pools;
  std::set<std::uintptr_t> polled; ///< Streams and events whose last query was told to wait.

private:
  bool initialized_ = false;
  std::uintptr_t last_handle_ = 0x10000;
};

/// A thread's contexts. It has no destructor, so it still works while the thread or process is ending.
struct ContextStack {
  std::array<CUcontext, 256> contexts;
  std::size_t depth;

  static ContextStack &of_this_thread();
  CUcontext top() const { return depth == 0 ? CUcontext{} : contexts[depth - 1]; }
};

constexpr CUcontext context_of(int device) { return static_cast<CUcontext>(0x1000 + device); }
constexpr int device_of(CUcontext context) { return static_cast<int>(context) - static_cast<int>(context_of(0)); }

inline void require(bool condition, std::string_view expectation) {
  if (!condition)
    fail(CUDA_ERROR_INVALID_VALUE, "{}", expectation);
}

template <class T> T &deref(T *pointer) {
  if (!pointer)
    fail(CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

template <class Handle, class Object> Object &lookup(std::map<Handle, Object> &objects, Handle handle) {
  const auto found = objects.find(handle);
  if (found == objects.end())
    fail(CUDA_ERROR_INVALID_HANDLE, "the handle {:#x} is stale, or of another kind",
         static_cast<std::uintptr_t>(handle));
  return found->second;
}

/// Runs the body of an entry point under the lock, and turns what it throws into a result.
template <class Body> CUresult enter(std::string_view function, Needs needs, Body body) {
  Driver &driver = Driver::instance();
  if (driver.in_forked_child) // Before locking: a thread that did not survive the fork may hold the lock.
    return CUDA_ERROR_NOT_INITIALIZED;
  const std::lock_guard lock(driver.mutex);
  try {
    driver.admit(function, needs);
    body(driver);
    return CUDA_SUCCESS;
  } catch (const Error &error) {
    return driver.refuse(function, error);
  } catch (const std::bad_alloc &) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

} // namespace ptxsim
