#pragma once

// One call of an algorithm: its arguments, their common shape, and the kernels that are cached for its steps.

#include "algorithms/pieces.h"
#include "algorithms/walker.h"
#include "lib/diagnostics.h"
#include "lib/layout_node.h"
#include "lib/scalar.h"
#include "lib/scratch.h"

#include <ravel/algorithms.h>
#include <ravel/kernel.h>

namespace ravel::detail {

struct Mapping {
  Function function;
  std::vector<Lazy> operands;
  bool to_innermost;
};

} // namespace ravel::detail

namespace ravel::algorithms {

using Shape = std::vector<std::int64_t>;

/// The axes of an array's type: `rank` of the outermost array, then `levels` of lists around each innermost `item`.
struct Nesting {
  explicit Nesting(Type array);

  int axes() const { return rank + levels; }
  /// Counted from 0. It throws if there is no such axis.
  int axis(int given) const;
  /// The same for an algorithm that takes one axis.
  int only_axis(const Along &given, int fallback) const;

  Type type;
  int rank;
  int levels = 0;
  Type item;
};

void expect_integers(const Nesting &numbers, const char *what);

inline Lazy weak(Lazy value) {
  value.weaken();
  return value;
}

inline Lazy on(const Venue &venue, Lazy items) { return ravel::on(venue.device, std::move(items), venue.options); }

/// The arguments of a call, as a step sees them while it is traced.
struct Inputs {
  /// Its operands are the call's items, then any second array, then any output.
  Walker arrays;
  int rank;
  Applied function;
  Values offsets; ///< of the levels of lists that the call has measured

  std::vector<Range> axes() const;
  Value extent(int axis) const { return arrays.extent_from_last(rank - 1 - axis); }
  /// Of the last axis of the outermost array.
  Value size() const { return arrays.extent_from_last(0); }
  /// Of a list.
  Value item(const Value &index) const { return arrays.item({&index, 1}).operand(0).value(); }
  /// By position in row-major order.
  Walker flat_item(const Value &position) const;
  Value flat_size() const;
  /// Runs `body(item, position)` in parallel for each item below the measured levels, numbered in order.
  void for_each(FunctionRef<void(const Walker &, const Value &)> body) const;
  Combiner combiner() const;
};

/// What a call has besides its items.
struct CallParts {
  const Function *function = nullptr;
  const Lazy *second = nullptr;     ///< broadcast together with the items
  const Argument *output = nullptr; ///< the same, and writable
};

/// The one that `on` has named, or else the GPU that holds any of the arrays, or else the CPU.
Venue venue_of(const Lazy &items, const CallParts &parts = {});

/// A kernel that needs no `Call` and is never destroyed, with the venue's interrupt flag and use of the disk cache.
Kernel for_venue(const Kernel &kernel, const Venue &venue);

/// The `Array` behind an argument, for as long as that lives.
Array borrowed(const Argument &array);

/// Whether a launch was refused, before it wrote anything, because what it reads overlaps what it writes.
bool is_cured_by_copying(const Error &error);

/// The name of a step's own argument, for messages, and the argument.
struct Own {
  Own(const char *own_name, const Argument &given) : name(own_name), argument(given) {}
  /// A const `Array` is a handle that cannot change, and a step may still write its items.
  Own(const char *own_name, const Array &given) : name(own_name), argument(const_cast<Array &>(given)) {}

  const char *name;
  Argument argument;
};

struct Cached;

class Call {
public:
  /// It borrows all that it is given.
  Call(const char *name, const Lazy &items, const CallParts &parts = {});
  Call(const char *name, Lazy &&items, const CallParts &parts = {}) = delete;

  const Lazy &items() const { return items_; }
  const Venue &venue() const { return venue_; }
  const Device &device() const { return venue_.device; }
  const Shape &shape() const { return shape_; }
  /// Of the items, or of the second array, once broadcast.
  Type type(std::size_t operand = 0);

  /// A step's body is traced only once, so whatever else it reads from the host has to go through this first.
  template <class T> T choose(T choice) {
    key_.push_back(static_cast<std::int64_t>(choice));
    return choice;
  }

  /// Makes `Inputs::for_each` go one level of lists deeper. It borrows their offsets.
  void add_level(const Array &offsets);

  /// Launches `body(inputs, own...)`, which may return a value.
  template <class Body, std::size_t N> Result run(const Own (&own)[N], const Body &body) {
    return launch(&function_tag<Body>, own, false, spread<N>(body));
  }
  template <class Body> Result run(const Body &body) { return launch(&function_tag<Body>, {}, false, spread<0>(body)); }
  /// The same in scalar code, for a loop whose iterations each walk a stretch of memory.
  template <class Body, std::size_t N> Result run_scalar(const Own (&own)[N], const Body &body) {
    return launch(&function_tag<Body>, own, true, spread<N>(body));
  }

  /// The type that `body(inputs)` returns. It is only traced.
  template <class Body> Type probe(const Body &body) { return find_type(&function_tag<Body>, body); }

private:
  using Step = FunctionRef<std::optional<Value>(const Inputs &, Values)>;

  template <std::size_t N, class Body> static auto spread(const Body &body) {
    return [&body](const Inputs &inputs, [[maybe_unused]] Values own) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) -> std::optional<Value> {
        if constexpr (std::is_void_v<decltype(body(inputs, own[I]...))>)
          return body(inputs, own[I]...), std::nullopt;
        else
          return body(inputs, own[I]...);
      }(std::make_index_sequence<N>());
    };
  }

  void add(const Lazy &items);
  void add(const Function &function);
  void add_array(const Argument &array, const char *name);
  void add_argument(const Argument &argument, const char *name);
  void broadcast();
  std::optional<Value> trace(Values values, Step step) const;
  std::shared_ptr<Cached> find(const void *tag, std::span<const Own> own, bool scalar);
  Result launch(const void *tag, std::span<const Own> own, bool scalar, Step step);
  Type find_type(const void *tag, FunctionRef<Type(const Inputs &)> body);

  /// Of one argument.
  struct Role {
    const char *name;
    bool is_broadcast = false;
    std::uint32_t stretched = 0;
  };

  const char *name_;
  const Lazy &items_;
  CallParts parts_;
  Venue venue_;
  Shape shape_;
  bool captures_ = false;
  std::size_t levels_ = 0;
  Scratch<1536> scratch_;
  std::pmr::vector<Argument> arguments_ = std::pmr::vector<Argument>(&scratch_); // braces would make it an item
  std::pmr::vector<Role> roles_{&scratch_};
  std::pmr::vector<std::int64_t> key_{&scratch_};
};

} // namespace ravel::algorithms
