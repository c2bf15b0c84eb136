#pragma once

// What the scans for a CPU and for a GPU have in common.

#include "algorithms/call.h"

namespace ravel::algorithms {

enum class Form : std::uint8_t {
  inclusive,
  exclusive,
  bounds, ///< exclusive, with the total at the end
};

/// A scan's input and output, while its kernel is traced.
struct ScanItems {
  const Inputs &in;
  Form form;
  Type type;
  Value out;

  Value item(const Value &index) const { return cast(type, in.item(index)); }
  Value combine(const Value &a, const Value &b) const { return as_initial(type, in.function({a, b})); }

  void put(const Value &index, const Value &before, const Value &after) const {
    at(out, form == Form::bounds ? index + 1 : index) = form == Form::exclusive ? before : after;
  }
};

/// After all items are put. For bounds it gives their total.
inline std::optional<Value> finish_scan(Form form, const Value &out) {
  if (form != Form::bounds)
    return std::nullopt;
  at(out, 0) = 0;
  return Value(at(out, out.size() - 1));
}

} // namespace ravel::algorithms
