// Timing a call on copies of its data: as it is, and across layouts and constants.

#include "jit/inspect/data_copy.h"
#include "jit/launch/stopwatch.h"
#include "jit/launch/variant.h"

#include <ravel/array.h>
#include <ravel/inspect.h>

#include <algorithm>
#include <cmath>

namespace ravel {

using namespace jit;

namespace {

void stop_if_interrupted(const Kernel &kernel) {
  if (is_interrupted(kernel.options()))
    throw interruption(kernel.name());
}

/// Whether a second launch would find other input than the first did.
bool changes_its_input(const Decisions &decisions) {
  return !decisions.same_as.empty() || std::ranges::any_of(decisions.analysis->usage.leaves, [](const auto &entry) {
    return entry.second.read && entry.second.written;
  });
}

TimedAction launching(const Kernel &kernel, Device device, const std::shared_ptr<const DataCopy> &data, bool restores) {
  TimedAction action{[=] {
    stop_if_interrupted(kernel);
    kernel.launch(device, data->arguments());
    device.wait();
  }};
  if (restores)
    action.prepare = [=] { data->restore(); };
  return action;
}

struct NamedLayout {
  std::string name;
  std::optional<Layout> layout; ///< nothing for the call as given
};

std::vector<NamedLayout> layouts_for(Device device) {
  std::vector<NamedLayout> layouts{{"as given", std::nullopt}, {"aos", Layout::aos()}, {"soa", Layout::soa()}};
  // Blocks that match a warp, or the f32 lanes of AVX2 and AVX-512.
  for (const int block : {8, device.is_gpu() ? 32 : 16})
    layouts.push_back({"aosoa(" + std::to_string(block) + ")", Layout::aosoa(block)});
  return layouts;
}

bool are_the_same(const Argument &a, const Argument &b) {
  return &a.layout_tree() == &b.layout_tree() && Data(a).root().origin == Data(b).root().origin &&
         (!a.array() || a.array()->slots == b.array()->slots);
}

/// Each array stays on the host or on the device, as it was, and one that is passed twice is still one.
std::shared_ptr<const DataCopy> copy_as(const std::optional<Layout> &layout, Device device,
                                        std::span<const Argument> given, bool restores) {
  std::vector<Argument> arguments(given.begin(), given.end());
  std::deque<Array> arrays;
  for (std::size_t i = 0; i < given.size() && layout; ++i) {
    if (!is_sequence(given[i].type()))
      continue;
    const std::size_t twin =
        std::ranges::find_if(given, [&](const Argument &each) { return are_the_same(each, given[i]); }) - given.begin();
    const ArrayData *array =
        twin < i ? arguments[twin].array()
                 : &arrays.emplace_back(to(is_device_array(given[i]) ? device : cpu(), given[i], *layout)).data();
    arguments[i] = given[i].redirected(*array->layout, nullptr, array);
  }
  return std::make_shared<DataCopy>(arguments, restores);
}

std::optional<std::int64_t> launches_to_pay_off(const Sweep::Row &row, const Sweep::Row &given) {
  const double gain = given.median - row.median;
  if (gain <= std::max(given.spread, row.spread))
    return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(row.compile / gain));
}

/// A row's time to compile is that of generating its code.
Kernel without_disk_cache(const Kernel &kernel) {
  Options options = kernel.options();
  options.disk_cache = false;
  return kernel.with(options);
}

class Sweeper {
public:
  Sweeper(const Kernel &kernel, Device device, std::span<const Argument> arguments, const BenchmarkOptions &options)
      : kernel_(without_disk_cache(kernel)), device_(device), arguments_(arguments), options_(options),
        layouts_(layouts_for(device)) {}

  Sweep run() {
    // This also starts LLVM, so that no row pays for that.
    const Specialization given = kernel_.specialize_for(device_.target(), arguments_);
    restores_ = changes_its_input(given.decisions());
    has_constants_ =
        std::ranges::any_of(given.decisions().arguments, [](const Passing &each) { return each.constant.has_value(); });
    for (int i = 0; i < std::ssize(layouts_); ++i) {
      report(i * steps_per_layout, "compiling " + layouts_[i].name);
      add_rows(layouts_[i]);
    }

    const int compiling = steps_per_layout * static_cast<int>(layouts_.size());
    const std::vector<Timing> timings =
        time_in_turns(actions_, {options_.seconds, [&](int done, int total, std::string_view label) {
                                   report(compiling + (steps - compiling) * done / total, label);
                                 }});
    auto timing = timings.begin();
    for (Sweep::Row &row : rows_)
      if (row.problem.empty()) {
        static_cast<Timing &>(row) = *timing++;
        row.pays_off_after = launches_to_pay_off(row, rows_.front());
      }
    return {{kernel_.name(), device_.name()}, std::move(rows_)};
  }

private:
  static constexpr int steps = 100;
  static constexpr int steps_per_layout = 4;

  void report(int done, std::string_view label) const {
    stop_if_interrupted(kernel_);
    if (options_.progress)
      options_.progress(done, steps, label);
  }

  void add_rows(const NamedLayout &layout) {
    std::shared_ptr<const DataCopy> data;
    add_row(layout, has_constants_, data);
    if (has_constants_)
      add_row(layout, false, data);
  }

  /// The rows of one layout share `data`, which the first of them makes.
  void add_row(const NamedLayout &layout, bool constants, std::shared_ptr<const DataCopy> &data) {
    Sweep::Row &row = rows_.emplace_back();
    row.layout = layout.name;
    row.constants = constants;
    Options options = kernel_.options();
    options.bake_constants = constants;
    const Kernel kernel = kernel_.with(options);
    try {
      data = data ? data : copy_as(layout.layout, device_, arguments_, restores_);
      const Stopwatch watch;
      kernel.specialize_for(device_.target(), data->arguments()).decisions().variant->executable->load(device_);
      row.compile = watch.seconds();
      actions_.push_back(launching(kernel, device_, data, restores_));
    } catch (const Error &error) {
      if (rows_.size() == 1 || error.fault() == Fault::internal || error.fault() == Fault::interrupted)
        throw;
      const Diagnostic &first = error.diagnostics().front();
      row.problem = data && constants != has_constants_ ? "cannot be traced without its constants: " : "";
      row.problem += first.path.empty() ? first.reason : first.path + " " + first.reason;
    }
  }

  const Kernel kernel_;
  Device device_;
  std::span<const Argument> arguments_;
  const BenchmarkOptions &options_;
  std::vector<NamedLayout> layouts_;
  bool restores_ = false;
  bool has_constants_ = false;
  std::vector<Sweep::Row> rows_;
  std::vector<TimedAction> actions_; ///< of the rows that have no problem
};

} // namespace

Benchmark benchmark(const Kernel &kernel, Device device, std::span<const Argument> arguments,
                    const BenchmarkOptions &options) {
  device.wait();
  const bool restores = changes_its_input(kernel.specialize_for(device.target(), arguments).decisions());
  const TimedAction action = launching(kernel, device, std::make_shared<DataCopy>(arguments, restores), restores);
  return {time_in_turns({action}, options).front(), {kernel.name(), device.name()}, restores};
}

Sweep sweep(const Kernel &kernel, Device device, std::span<const Argument> arguments, const BenchmarkOptions &options) {
  device.wait();
  return Sweeper(kernel, device, arguments, options).run();
}

} // namespace ravel
