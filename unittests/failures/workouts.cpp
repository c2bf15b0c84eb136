#include "unittests/failures/workouts.h"

#include "lib/on_exit.h"
#include "unittests/failures/heap.h"

#include <ravel/algorithms.h>
#include <ravel/array_ops.h>
#include <ravel/arrow.h>
#include <ravel/files.h>
#include <ravel/memory.h>
#include <ravel/mirror.h>
#include <ravel/stream.h>

namespace ravel::test {
namespace {

using Rows = std::vector<std::vector<int>>;

const Rows rows_before{{1}, {}, {2, 3}};
const Rows rows_after{{2}, {}, {3, 4}};

void copy_between_layouts(const Device &device) {
  const std::vector<Body> bodies = make_bodies(5);
  const Array blocks = to(device, bodies, Layout::aosoa(4));
  Array grown = to(device, blocks, Layout::soa());
  try {
    grown.append(blocks);
  } catch (...) {
    EXPECT_EQ(grown.size(), 5);
    throw;
  }
  EXPECT_EQ(grown.slice(5, 10).as<std::vector<Body>>(), bodies);
}

void fail_a_check(const Kernel &total, const Device &device) {
  try {
    total(device, counting(3), 4);
    ADD_FAILURE() << "the check did not fail";
  } catch (const Error &error) {
    if (error.fault() != Fault::out_of_range)
      throw;
  }
}

void work_on_streams(const Kernel &add, const Device &device) {
  Array items = to(device, counting(3));
  const Event start(device);
  {
    const Device first = new_stream(device);
    add(first, items);
    Event(first).precede(device);
    add(new_stream(device), items);
    add(device.is_gpu() ? on_stream(device, native_stream(first)) : device, items);
  }
  const Event end(device);
  end.is_done();
  EXPECT_GE(end.seconds_since(start), 0);
  EXPECT_EQ(items.as<std::vector<int>>(), counting(3, 3));
}

void use_special_memory(const Kernel &add, const Device &device) {
  for (std::pmr::memory_resource *memory : {pinned_memory(device), managed_memory(device)}) {
    std::pmr::vector<int> items(20'000, 1, memory);
    copy(to(device, items), items);
    add(device, std::span(items).first(2));
    EXPECT_THAT(std::span(items).first(3), testing::ElementsAre(2, 2, 1));
  }
}

void exchange_with_arrow(const Device &device) {
  const std::vector<std::pair<std::optional<std::string>, Rows>> items{{"a", rows_before}, {}};
  ArrowArrayStream stream{};
  const detail::OnExit release([&] {
    if (stream.release)
      stream.release(&stream);
  });
  to_arrow({to(device, items)}, stream);
  EXPECT_EQ(to_json(from_arrow(stream).back().field("1")), "[[[1],[],[2,3]],[]]");
}

void step_a_mirror(const Kernel &add, const Device &device) {
  Rows rows = rows_before;
  Mirror mirror(device, rows);
  add(device, mirror);
  mirror.get();
  EXPECT_EQ(rows, rows_after);
}

} // namespace

void InjectedFailure::launch_on_host_data(const Kernel &add, const Device &device) {
  Rows rows = rows_before;
  try {
    add(device, rows);
  } catch (...) {
    EXPECT_EQ(rows, rows_before);
    throw;
  }
  EXPECT_EQ(rows, rows_after);
}

void InjectedFailure::launch_on_array(const Kernel &add, const Device &device) {
  Array rows = to(device, rows_before);
  device.wait();
  const long long launches = counter("launches");
  try {
    add(device, rows);
  } catch (...) {
    fail_allocation(0, 0);
    EXPECT_EQ(rows.as<Rows>(), counter("launches") == launches ? rows_before : rows_after);
    throw;
  }
  EXPECT_EQ(rows.as<Rows>(), rows_after);
}

std::vector<Workout> InjectedFailure::workouts(const Device &device) {
  const Kernel add("add", {"items"}, add_one);
  const Kernel total("total", {"a", "n"}, [](Value a, Value n) { return sum(n, [&](Value i) { return a[i]; }); });
  const auto lines = std::make_shared<std::vector<std::string>>();
  const Kernel report("report", {"n"},
                      [](Value n) { grid_over(n, [&] { if_(global_index() == 0, [&] { print("{}", {n}); }); }); },
                      {.print = [lines](const std::string &line) { *lines = {line}; }});
  return {{"host data", [=] { launch_on_host_data(add, device); }},
          {"array", [=] { launch_on_array(add, device); }},
          {"result", [=] { EXPECT_EQ(total(device, counting(5), 4).as<std::int64_t>(), 6); }},
          {"failed check", [=] { fail_a_check(total, device); }},
          {"print",
           [=] {
             lines->clear();
             report(device, 2);
             EXPECT_THAT(*lines, testing::ElementsAre("2"));
           }},
          {"copies", [=] { copy_between_layouts(device); }},
          {"large buffer", [=] { EXPECT_EQ(zeros(device, Scalar::f64, {1 << 15})[9].as<double>(), 0); }},
          {"sort", [=] { EXPECT_EQ(to_json(sort(to(device, std::vector{3, 1, 2}))), "[1,2,3]"); }},
          {"streams", [=] { work_on_streams(add, device); }},
          {"other GPU", [=] { EXPECT_EQ(to(cuda(1), to(device, counting(3))).as<std::vector<int>>(), counting(3)); }},
          {"special memory", [=] { use_special_memory(add, device); }},
          {"arrow", [=] { exchange_with_arrow(device); }},
          {"mirror", [=] { step_a_mirror(add, device); }}};
}

Holdings InjectedFailure::holdings() {
  for (const Device &device : {cuda(0), cuda(1), cpu()}) {
    device.wait();
    trim_memory(device);
  }
  return {live_objects(), counters(cpu()).live_bytes(), counter("live_allocations"), counter("live_modules"),
          counter("live_events")};
}

void PrintTo(const Holdings &held, std::ostream *out) {
  *out << held.objects << " objects, " << held.host_bytes << " bytes of host arrays, and in the driver "
       << held.device_allocations << " allocations, " << held.modules << " modules and " << held.events << " events";
}

} // namespace ravel::test
