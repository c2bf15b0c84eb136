// Arrays that 32 bits cannot address, and data that is nested deeply.

#include "bench/soak/soak.h"

#include <ravel/algorithms.h>
#include <ravel/files.h>
#include <ravel/ravel.h>

#include <fmt/format.h>

namespace bench::soak {
namespace {

using namespace ravel;

/// A prime, so that an index or an address that wraps at a power of 2 meets another value.
constexpr int period = 251;

struct Reading {
  std::uint8_t value;
  double others[3];
};
RAVEL_STRUCT(Reading, value, others);

/// `values` is a list of u8. It is written in order, then read by an algorithm, by a gather and by the host.
Finding fills_and_reads(const Device &device, Array &&values, std::int64_t item_bytes) {
  const std::int64_t count = values.size();
  Kernel("fill", {"a"},
         [](Value a) { parallel(a.size(), [&](Value i) { a[i] = cast<std::uint8_t>(i % period); }); })(device, values);
  const std::int64_t rest = count % period;
  bool right = std::cmp_equal(sum(values).as<std::uint64_t>(),
                              count / period * (period * (period - 1) / 2) + rest * (rest - 1) / 2);

  const std::vector<std::int64_t> places{0, count / 2, count - 6, count - 1};
  const auto gathered = take(device, values, places).as<std::vector<std::uint8_t>>();
  for (std::size_t k = 0; k < places.size(); ++k)
    right &= gathered[k] == places[k] % period && values[places[k]].as<std::uint8_t>() == gathered[k];

  std::optional<std::int64_t> reported;
  try {
    Kernel("past", {"a"}, [](Value a) { return a[a.size()]; })(device, values);
  } catch (const Error &error) {
    reported = error.diagnostics().front().index;
  }
  return {right && reported == count, fmt::format("{} items in {} bytes", count, count * item_bytes)};
}

constexpr int depth = 64;

/// Parallel and serial loops take turns over the levels of lists.
void increment(const Place &place, int level = 0) {
  const auto descend = [&](Value i) { increment(place[i], level + 1); };
  if (place.type().kind() == Kind::scalar)
    place += 1;
  else if (place.type().rank() > 0)
    level % 2 == 0 ? parallel(place.size(), descend) : for_(place.size(), descend);
  for (const std::string &name : fields(place))
    increment(place[name], level);
}

/// `levels` takes turns in wrapping the numbers: `l` is a list and `r` a record. A kernel adds 1 to all of them.
Finding nests(const Device &device, std::string_view levels) {
  const auto nested = [&](std::int64_t first) {
    Array items = to(cpu(), std::vector{first, first + 1, first + 2});
    for (int level = 0; level < depth; ++level) {
      const bool is_list = levels[level % levels.size()] == 'l';
      items = is_list ? lists(to(cpu(), std::vector{0, 2, 2, 3}), items) : zip({{"inner", items}});
    }
    return items;
  };
  const Kernel kernel("increment", {"items"}, [](Value items) { increment(Place(items.handle(), {})); });
  bool right = true;
  for (const Layout &layout : {Layout::soa(), Layout::aos(), Layout::aosoa(4)}) {
    Array items = to(device, nested(10), layout);
    kernel(device, items);
    right &= to_json(items) == to_json(nested(11));
  }
  return {right, fmt::format("{} deep, in three layouts", depth)};
}

} // namespace

void check_scale(Bench &bench) {
  const std::int64_t size = std::int64_t{1} << (bench.settings.quick ? 16 : 32);
  for (const Device &device : devices(bench)) {
    const std::string on = " on " + device.name();
    examine(bench, "nested lists" + on, [&] { return nests(device, "l"); });
    examine(bench, "nested records" + on, [&] { return nests(device, "r"); });
    examine(bench, "nested lists of records" + on, [&] { return nests(device, "rl"); });
    if (Subject{.kernel = {}, .device = device.name()}.is_simulated() && !bench.settings.quick) {
      fmt::print("The huge arrays are skipped{}, whose tests lower the grid's limit instead.\n", on);
      continue;
    }
    examine(bench, "many bytes" + on, [&] {
      Array readings = uninitialized(device, type_of<Reading>(), {size / 32 + 5}, Layout::aos());
      return fills_and_reads(device, readings.field("value"), sizeof(Reading));
    });
    examine(bench, "many items" + on,
            [&] { return fills_and_reads(device, uninitialized(device, Scalar::u8, {size + 5}), 1); });
    trim_memory(device);
  }
}

} // namespace bench::soak
