#pragma once

// A whole-array expression while a kernel is traced.

#include <ravel/lazy.h>

namespace ravel::algorithms {

using namespace detail;

/// A function with the values of its extra arguments.
struct Applied {
  const Function *function = nullptr;
  Values extras{};

  Value operator()(std::vector<Value> values) const;
};

/// The whole of an expression, one of its rows, or one of its items. Going down to an item emits the code for it.
class Walker {
public:
  /// An argument. Bit k of `stretched` says that its axis k has one item, which stands for all.
  Walker(const Value &data, std::uint32_t stretched) : data_(data.handle()), stretched_(stretched) {}
  /// Without a function, the operands only go down together.
  Walker(const Applied &function, std::vector<Walker> operands, bool to_innermost)
      : function_(function), operands_(std::move(operands)), to_innermost_(to_innermost) {}

  /// Of the outermost array, with axes counted from its last, which is 0.
  Value extent_from_last(int axis) const { return *find_extent(axis); }
  /// An item of the outermost array. Operands with fewer axes take the last indices.
  Walker item(Values indices) const;

  // These are for what `item` gives, and what lies below that.

  bool is_row() const;
  /// The kernel fails if the operands' rows differ in length.
  Value row_size() const;
  Walker in_row(const Value &index) const;
  const Walker &operand(std::size_t position) const { return operands_[position]; }
  /// Of an item, or of a row that lies in memory.
  Place place() const;
  Value value() const { return place(); }

private:
  std::optional<Value> find_extent(int axis) const;
  /// Goes down in each operand, and applies the function if it can by then.
  Walker descend(FunctionRef<Walker(const Walker &)> step) const;

  std::optional<Handle> data_;
  std::uint32_t stretched_ = 0;
  Applied function_;
  std::vector<Walker> operands_;
  bool to_innermost_ = false;
};

} // namespace ravel::algorithms
