#include "algorithms/call.h"

#include "lib/data.h"
#include "lib/on_exit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <numeric>
#include <unordered_map>

namespace ravel::algorithms {
namespace {

/// All are dropped beyond this, so that a session that keeps making new functions cannot fill memory.
constexpr std::size_t most_kernels = 2048;

/// A cached kernel keeps no function of its caller's. It uses those of the launch on this thread.
struct Caller {
  FunctionRef<std::optional<Value>(Values)> body;
  const Options &options;
};
thread_local const Caller *current_caller = nullptr;

template <class Action> auto on_behalf_of(const Caller &caller, const Action &action) {
  const OnExit restore([outer = std::exchange(current_caller, &caller)] { current_caller = outer; });
  return action();
}

struct HashOfWords {
  std::size_t operator()(std::span<const std::int64_t> words) const {
    return std::accumulate(words.begin(), words.end(), std::size_t{0},
                           [](std::size_t hash, std::size_t word) { return 33 * hash + word; });
  }
};

std::optional<Device> find_gpu(const Lazy &items) {
  if (items.array())
    if (Device device = items.array()->device(); device.is_gpu())
      return device;
  if (const Mapping *mapping = items.mapping())
    for (const std::vector<Lazy> *group : {&mapping->operands, &mapping->function.extras()})
      for (const Lazy &each : *group)
        if (std::optional<Device> device = find_gpu(each))
          return device;
  return std::nullopt;
}

std::int64_t extent_of(const Argument &array, int axis) {
  const Type type = array.type();
  const Data data(array);
  return type.kind() == Kind::fixed_array ? type.length() : data.extent(data.layout(), data.root(), axis);
}

} // namespace

Nesting::Nesting(Type array) : type(array), rank(array.rank()), item(array) {
  if (rank == 0)
    fail(Fault::type, fmt::format("an array is needed here, but this is {}", array.text()));
  for (item = array.element(); item.kind() == Kind::list; item = item.element())
    ++levels;
}

int Nesting::axis(int given) const {
  if (given < -axes() || given >= axes())
    throw Error({.fault = Fault::out_of_range,
                 .reason = fmt::format("{} has no axis {}", type.text(), given),
                 .advice = "the axes of the outermost array count from 0, and then each level of lists is one",
                 .index = given,
                 .extent = axes()});
  return given < 0 ? given + axes() : given;
}

int Nesting::only_axis(const Along &given, int fallback) const {
  if (given.axes().size() > 1)
    fail(Fault::argument_count, fmt::format("this goes along one axis, but got {}", given.axes().size()));
  return given.axes().empty() ? fallback : axis(given.axes().front());
}

void expect_integers(const Nesting &numbers, const char *what) {
  if (numbers.item.kind() != Kind::scalar || !is_integer(numbers.item.scalar()))
    fail(Fault::type, fmt::format("{} must be integers, not {}", what, numbers.item.text()));
}

Venue venue_of(const Lazy &items, const CallParts &parts) {
  if (items.venue())
    return *items.venue();
  if (parts.second && parts.second->venue())
    return *parts.second->venue();
  std::optional<Device> gpu = find_gpu(items);
  if (!gpu && parts.second)
    gpu = find_gpu(*parts.second);
  if (!gpu && parts.output && parts.output->array())
    gpu = find_gpu(borrowed(*parts.output));
  return {gpu ? std::move(*gpu) : cpu()};
}

Array borrowed(const Argument &array) { return Array({std::shared_ptr<void>(), array.array()}); }

bool is_cured_by_copying(const Error &error) {
  const Diagnostic &first = error.diagnostics().front();
  return first.fault == Fault::overlap && first.path != first.other_path;
}

std::vector<Range> Inputs::axes() const {
  std::vector<Range> ranges;
  ranges.reserve(rank);
  for (int axis = 0; axis < rank; ++axis)
    ranges.emplace_back(extent(axis));
  return ranges;
}

Walker Inputs::flat_item(const Value &position) const {
  std::vector<Value> quotients{position};
  for (int axis = 0; axis < rank - 1; ++axis)
    quotients.push_back(quotients.back() / max(arrays.extent_from_last(axis), 1));
  std::vector<Value> indices{quotients.back()};
  for (int axis = rank - 2; axis >= 0; --axis)
    indices.push_back(quotients[axis] - quotients[axis + 1] * arrays.extent_from_last(axis));
  return arrays.item(indices);
}

Value Inputs::flat_size() const {
  std::optional<Value> product = size();
  for (int axis = 1; axis < rank; ++axis)
    product.emplace(*product * arrays.extent_from_last(axis));
  return *product;
}

void Inputs::for_each(FunctionRef<void(const Walker &, const Value &)> body) const {
  const auto descend = [&](const auto &self, const Walker &item, const Value &position, std::size_t level) -> void {
    if (level == offsets.size())
      return body(item, position);
    const Value first = at(offsets[level], position);
    parallel(item.row_size(), [&](const Value &k) { self(self, item.in_row(k), first + k, level + 1); });
  };
  parallel(axes(), [&](Values indices) {
    std::optional<Value> position = indices.front();
    for (int axis = 1; axis < rank; ++axis)
      position.emplace(*position * extent(axis) + indices[axis]);
    descend(descend, arrays.item(indices), *position, 0);
  });
}

Combiner Inputs::combiner() const {
  if (function.function->known())
    return *function.function->known();
  const Combiner own = [this](const Value &a, const Value &b) { return function({a, b}); };
  return function.function->is_declared_commutative() ? commutative(own) : own;
}

struct Cached {
  Kernel kernel;
  std::atomic<bool> has_type = false;
  std::optional<Type> type{}; ///< what a probe found
  std::once_flag once{};
};

namespace {

/// A key starts with the address of a step's tag, or of a kernel.
std::shared_ptr<Cached> find_or_make(const std::pmr::vector<std::int64_t> &key, FunctionRef<Kernel()> make) {
  static auto *const mutex = new std::mutex;
  static auto *const kernels =
      new std::unordered_map<std::pmr::vector<std::int64_t>, std::shared_ptr<Cached>, HashOfWords>;
  const std::lock_guard lock(*mutex);
  if (const auto found = kernels->find(key); found != kernels->end())
    return found->second;
  if (kernels->size() == most_kernels)
    kernels->clear();
  return (*kernels)[key] = std::make_shared<Cached>(make());
}

} // namespace

Kernel for_venue(const Kernel &kernel, const Venue &venue) {
  const Options &wanted = venue.options;
  if (!wanted.interrupt && wanted.disk_cache)
    return kernel;
  return find_or_make({address_of(&kernel), address_of(wanted.interrupt), wanted.disk_cache},
                      [&] {
                        Options options = kernel.options();
                        options.interrupt = wanted.interrupt;
                        options.disk_cache = wanted.disk_cache;
                        return kernel.with(options);
                      })
      ->kernel;
}

Call::Call(const char *name, const Lazy &items, const CallParts &parts)
    : name_(name), items_(items), parts_(parts), venue_(venue_of(items, parts)) {
  arguments_.reserve(12);
  roles_.reserve(12);
  key_.reserve(48);
  const Options &options = venue_.options;
  // The first word is for the step.
  key_ = {0, address_of(options.interrupt),
          static_cast<int>(options.floats) << 8 | static_cast<int>(options.vectorize) << 4 |
              options.bounds_checks << 3 | options.bake_constants << 2 | options.disk_cache << 1 | device().is_gpu(),
          options.print ? 1 : 0};
  add(items);
  if (choose(parts.second != nullptr))
    add(*parts.second);
  if (choose(parts.output != nullptr))
    add_array(*parts.output, "to");
  if (choose(parts.function != nullptr))
    add(*parts.function);
  broadcast();
}

void Call::add(const Lazy &items) {
  const Mapping *mapping = items.mapping();
  if (!mapping) {
    choose(-1);
    return add_array(items.argument(), "items");
  }
  choose(2 * mapping->operands.size() + mapping->to_innermost);
  for (const Lazy &operand : mapping->operands)
    add(operand);
  add(mapping->function);
}

void Call::add(const Function &function) {
  choose(function.identity());
  choose(2 * function.extras().size() + function.is_declared_commutative());
  captures_ |= function.captures();
  for (const Lazy &extra : function.extras())
    add_argument(extra.argument(), "extra");
}

void Call::add_array(const Argument &array, const char *name) {
  add_argument(array, name);
  roles_.back().is_broadcast = true;
}

void Call::add_argument(const Argument &argument, const char *name) {
  arguments_.push_back(argument);
  roles_.push_back({name});
  // A step's types may depend on either.
  if (choose(address_of(&argument.layout_tree()) + argument.is_constant()); argument.is_constant())
    choose(Data(argument).scalar_at(argument.layout_tree(), Data(argument).root()));
}

void Call::add_level(const Array &offsets) {
  add_argument(offsets, "offsets");
  ++levels_;
}

void Call::broadcast() {
  const auto for_each_extent = [&](const auto &visit) {
    for (std::size_t i = 0; i < roles_.size(); ++i)
      for (int rank = roles_[i].is_broadcast ? arguments_[i].layout_tree().type.node().rank : 0, axis = 0; axis < rank;
           ++axis) {
        if (std::ssize(shape_) < rank)
          shape_.insert(shape_.begin(), rank - shape_.size(), 1);
        visit(i, axis, extent_of(arguments_[i], axis), shape_[shape_.size() - rank + axis]);
      }
  };
  bool has_ones = false;
  for_each_extent([&](std::size_t i, int, std::int64_t own, std::int64_t &common) {
    has_ones |= own == 1;
    if (own != common && own != 1 && common != 1) {
      Shape other(arguments_[i].type().rank());
      for (int axis = 0; axis < std::ssize(other); ++axis)
        other[axis] = extent_of(arguments_[i], axis);
      fail(Fault::unequal_length,
           fmt::format("arrays of the shapes {} and {} do not go together", fmt::join(shape_, " x "),
                       fmt::join(other, " x ")),
           "counted from the last axis, their extents must be equal or 1");
    }
    common = own == 1 ? common : own;
  });
  if (shape_.empty())
    fail(Fault::type, fmt::format("{} needs an array, but got {}", name_,
                                  arguments_.empty() ? "nothing" : arguments_.front().type().text()));
  if (choose(has_ones)) {
    for_each_extent([&](std::size_t i, int axis, std::int64_t own, std::int64_t common) {
      roles_[i].stretched |= static_cast<std::uint32_t>(own != common) << axis;
    });
    for (const Role &role : roles_)
      choose(role.stretched);
  }
}

/// It takes the arguments in the order in which the constructor added them.
std::optional<Value> Call::trace(Values values, Step step) const {
  std::size_t next = 0;
  const auto take = [&](std::size_t count) { return values.subspan(std::exchange(next, next + count), count); };
  const auto take_array = [&] {
    const std::uint32_t stretched = roles_[next].stretched;
    return Walker(take(1).front(), stretched);
  };
  const auto take_function = [&](const Function &function) {
    return Applied{&function, take(function.extras().size())};
  };
  const auto take_items = [&](const auto &self, const Lazy &items) -> Walker {
    const Mapping *mapping = items.mapping();
    if (!mapping)
      return take_array();
    std::vector<Walker> operands;
    operands.reserve(mapping->operands.size());
    for (const Lazy &operand : mapping->operands)
      operands.push_back(self(self, operand));
    return {take_function(mapping->function), std::move(operands), mapping->to_innermost};
  };

  std::vector arrays{take_items(take_items, items_)};
  if (parts_.second)
    arrays.push_back(take_items(take_items, *parts_.second));
  if (parts_.output)
    arrays.push_back(take_array());
  const Applied function = parts_.function ? take_function(*parts_.function) : Applied{};
  const Inputs inputs{{{}, std::move(arrays), true}, static_cast<int>(shape_.size()), function, take(levels_)};
  return step(inputs, values.subspan(next));
}

std::shared_ptr<Cached> Call::find(const void *tag, std::span<const Own> own, bool scalar) {
  key_.front() = address_of(tag);
  return find_or_make(key_, [&] {
    std::vector<std::string> parameters;
    std::map<std::string_view, int> uses;
    for (const Role &role : roles_)
      parameters.push_back(uses[role.name]++ == 0 ? role.name : fmt::format("{}{}", role.name, uses[role.name]));
    for (const Own &each : own)
      parameters.emplace_back(each.name);
    Options options = venue_.options;
    options.vectorize = scalar ? Vectorize::never : options.vectorize;
    if (options.print)
      options.print = [](const std::string &line) { current_caller->options.print(line); };
    const KernelBody body{[](Values values) { return current_caller->body(values); }, captures_, {}};
    return Kernel(name_, std::move(parameters), body, options);
  });
}

Result Call::launch(const void *tag, std::span<const Own> own, bool scalar, Step step) {
  const std::shared_ptr<Cached> cached = find(tag, own, scalar);
  const OnExit drop_own([&] { arguments_.erase(arguments_.begin() + std::ssize(roles_), arguments_.end()); });
  for (const Own &each : own)
    arguments_.push_back(each.argument);
  return on_behalf_of({[&](Values values) { return trace(values, step); }, venue_.options},
                      [&] { return cached->kernel.launch(device(), arguments_); });
}

Type Call::find_type(const void *tag, FunctionRef<Type(const Inputs &)> body) {
  const std::shared_ptr<Cached> cached = find(tag, {}, false);
  if (cached->has_type)
    return *cached->type;
  std::optional<Type> type;
  const auto step = [&](const Inputs &inputs, Values) -> std::optional<Value> {
    type = body(inputs);
    return std::nullopt;
  };
  // A copy that has nothing cached, so that the body runs.
  on_behalf_of({[&](Values values) { return trace(values, step); }, venue_.options},
               [&] { cached->kernel.with(venue_.options).check(device().target(), arguments_); });
  if (!captures_)
    std::call_once(cached->once, [&] {
      cached->type = type;
      cached->has_type = true;
    });
  return *type;
}

Type Call::type(std::size_t operand) {
  if (operand == 0 && !items_.mapping() && !parts_.second && !parts_.output)
    return arguments_.front().type();
  const auto type_of = [](const Inputs &in, std::size_t which) {
    const auto below = [](const auto &self, const Walker &item) -> Type {
      return item.is_row() ? Type::list(self(self, item.in_row(0))) : item.place().type();
    };
    const Type element = below(below, in.arrays.item(std::vector<Value>(in.rank, 0)).operand(which));
    return in.rank == 1 ? Type::list(element) : Type::nd_array(element, in.rank);
  };
  return operand == 0 ? probe([&](const Inputs &in) { return type_of(in, 0); })
                      : probe([&](const Inputs &in) { return type_of(in, 1); });
}

} // namespace ravel::algorithms
