#include "algorithms/pieces.h"

#include "kernels-ir/builder/places.h"

namespace ravel::algorithms {

Place at(const Traced &array, const Operand &index) {
  ir::Trace &t = ir::Trace::at(index.where);
  const ir::Id position = ir::as_index(t, t.term(index.value), "an index");
  return {t.handle(ir::element(t, t.term(array), position, false)), index.where};
}

Value checked(const Operand &index, const Value &size) {
  ir::Trace &t = ir::Trace::at(index.where);
  const ir::Id position = ir::as_index(t, t.term(index.value), "an index");
  return t.value(ir::scalar_term(t, t.emit({.code = ir::Code::check_index, .operands = {position, t.term(size).op}})));
}

Value as_initial(Type type, const Value &value) {
  ir::Trace &t = ir::Trace::at({});
  const auto convert = [&](const ir::Term &leaf, Scalar to) { return ir::convert_for_store(t, leaf, to); };
  return t.value(ir::convert_leaves(t, ir::settle(t, t.term(value)), type, convert, true));
}

void for_each_row(const Value &offsets, detail::FunctionRef<void(const Value &, const Row &)> body) {
  parallel(offsets.size() - 1, [&](const Value &number) { body(number, Row(offsets, number)); });
}

void in_groups(const Value &first, const Value &last, detail::FunctionRef<void(const Value &, int)> body) {
  constexpr int shift = 2;
  constexpr int group = 1 << shift;
  const Value groups = (last - first) >> shift;
  for_(groups, [&](const Value &number) { body(first + number * group, group); });
  for_(range(first + groups * group, last), [&](const Value &index) { body(index, 1); });
}

void for_unrolled(const Value &first, const Value &last, detail::FunctionRef<void(const Value &)> body) {
  in_groups(first, last, [&](const Value &index, int count) {
    for (int k = 0; k < count; ++k)
      body(index + k);
  });
}

void for_each_piece(const Value &count, const Value &length,
                    detail::FunctionRef<void(const Value &, const Value &, const Value &)> body) {
  parallel((count + length - 1) / length,
           [&](const Value &number) { body(number, number * length, min(count, (number + 1) * length)); });
}

} // namespace ravel::algorithms
