// Scans. A long list is cut into pieces: their totals are scanned, and then each piece is, from what precedes it.

#include "algorithms/scan.h"

#include "algorithms/rows.h"
#include "algorithms/warp_scan.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace algorithms;

namespace {

/// One stretch of a scan, while its kernel is traced.
struct Scanner : ScanItems {
  /// Goes on from `total`. Each group of items is combined apart from it, so that it waits for one step and not many.
  void run(Var &total, const Value &first, const Value &last) const {
    in_groups(first, last, [&](const Value &index, int count) { run_group(total, index, count); });
  }

  void run_group(Var &total, const Value &first, int count) const {
    const Value start = total;
    std::optional<Value> local;
    for (int k = 0; k < count; ++k) {
      local.emplace(local ? combine(*local, item(first + k)) : item(first + k));
      const Value before = total;
      total = combine(start, *local);
      put(first + k, before, total);
    }
  }

  /// The same where a row begins at each item that `heads` marks. It never combines items of two rows.
  void run_group_of_rows(Var &total, const Value &first, int count, const Value &initial, const Value &heads) const {
    const auto combine_unless = [&](const Value &skips, const Value &left, const Value &right) {
      return if_(skips, [&] { return right; }, [&] { return combine(left, right); });
    };
    const Value start = total;
    std::optional<Value> local;
    std::optional<Value> has_head;
    for (int k = 0; k < count; ++k) {
      const Value is_head = at(heads, first + k);
      std::optional<Value> own = item(first + k);
      std::optional<Value> before = total;
      if (form == Form::exclusive) {
        before.emplace(select(is_head, as_initial(type, initial), total));
        own.emplace(combine_unless(!is_head, as_initial(type, initial), *own));
      }
      local.emplace(local ? combine_unless(is_head, *local, *own) : *own);
      has_head.emplace(has_head ? *has_head | is_head : is_head);
      total = combine_unless(*has_head, start, *local);
      put(first + k, *before, total);
    }
  }

  /// A stretch that is not empty, unless there is an initial value. `carry` may put what precedes it into a total.
  Value run(const Value &initial, const Value &first, const Value &last,
            FunctionRef<void(Var &, FunctionRef<Value(const Value &)>)> carry) const {
    if (form != Form::inclusive) {
      Var total = as_initial(type, initial);
      carry(total, [&](const Value &earlier) { return combine(total, earlier); });
      run(total, first, last);
      return total;
    }
    Var total = item(first);
    carry(total, [&](const Value &earlier) { return combine(earlier, total); });
    put(first, total, total);
    run(total, first + 1, last);
    return total;
  }

  Value run_alone(const Value &initial, const Value &first, const Value &last) const {
    return run(initial, first, last, [](Var &, FunctionRef<Value(const Value &)>) {});
  }
};

/// Integers give the same result however they are grouped, so one thread need not read them twice.
bool is_exact(Type type) {
  if (type.kind() == Kind::scalar)
    return !is_float(type.scalar());
  return type.rank() > 0 ? is_exact(type.element())
                         : std::ranges::all_of(type.fields(), [](const Field &field) { return is_exact(field.type); });
}

struct Scanned {
  Array values;
  Result total{}; ///< only for bounds
};

Scanned scan_list(Form form, const Function &combiner, const Argument &initial, const Lazy &items, Type type) {
  Call call("scan", items, {&combiner});
  call.choose(form);
  const Device &device = call.device();
  const std::int64_t size = call.shape().front();
  const std::int64_t length = piece_length(device.is_gpu());
  Scanned result{uninitialized(device, type, {size + (form == Form::bounds ? 1 : 0)})};

  if (size <= length || (device.threads() == 1 && is_exact(type))) {
    if (size > 0 || form == Form::bounds)
      result.total = call.run_scalar({{"initial", initial}, {"result", result.values}},
                                     [&](const Inputs &in, const Value &start, const Value &out) {
                                       Scanner{{in, form, type, out}}.run_alone(start, 0, in.size());
                                       return finish_scan(form, out);
                                     });
    return result;
  }

  if (device.is_gpu()) {
    result.total = scan_in_warps(call, form, combiner, initial, nullptr, result.values);
    return result;
  }

  Array totals = uninitialized(device, type, {(size - 1) / length});
  call.run({{"totals", totals}}, [&](const Inputs &in, const Value &out) {
    const Scanner scanner{{in, form, type, out}};
    parallel(out.size(), [&](const Value &piece) {
      const Value first = piece * length;
      at(out, piece) = reduce(in.combiner(), scanner.item(first), length - 1,
                              [&](const Value &k) { return scanner.item(first + 1 + k); });
    });
  });
  totals = scan_list(Form::inclusive, combiner, initial, on(call.venue(), totals), type).values;
  result.total = call.run_scalar(
      {{"initial", initial}, {"totals", totals}, {"result", result.values}},
      [&](const Inputs &in, const Value &start, const Value &earlier, const Value &out) {
        for_each_piece(in.size(), length, [&](const Value &piece, const Value &first, const Value &last) {
          Scanner{{in, form, type, out}}.run(start, first, last,
                                             [&](Var &total, FunctionRef<Value(const Value &)> after) {
                                               if_(piece > 0, [&] { total = after(at(earlier, piece - 1)); });
                                             });
        });
        return finish_scan(form, out);
      });
  return result;
}

/// For each item, and one more, whether a row begins there.
Array heads_of(const Rows &rows) {
  static const Kernel mark("scan", {"offsets", "heads"},
                           [](Value offsets, Value heads) {
                             parallel(offsets.size(), [&](const Value &row) { at(heads, at(offsets, row)) = true; });
                           },
                           {.vectorize = Vectorize::never});
  Array heads = zeros(rows.venue().device, Scalar::boolean, {rows.item_count() + 1});
  mark(rows.venue().device, rows.offsets(), heads);
  return heads;
}

/// One loop goes through many rows and starts anew at each, so no branch depends on their lengths.
void scan_short_rows(Call &call, Form form, const Lazy &initial, const Rows &rows, const Array &values) {
  constexpr std::int64_t rows_per_piece = 1024;
  call.run_scalar(
      {{"initial", initial.argument()}, {"offsets", rows.offsets()}, {"heads", heads_of(rows)}, {"result", values}},
      [&](const Inputs &in, const Value &given, const Value &offsets, const Value &heads, const Value &out) {
        const Scanner scanner{{in, form, out.type().element(), out}};
        for_each_piece(offsets.size() - 1, rows_per_piece, [&](const Value &, const Value &first, const Value &last) {
          Var total = zero(scanner.type);
          in_groups(at(offsets, first), at(offsets, last), [&](const Value &index, int count) {
            scanner.run_group_of_rows(total, index, count, given, heads);
          });
        });
      });
}

Array scan_along(Form form, const Function &combiner, const Lazy &initial, const Lazy &items, const Along &along) {
  const Nesting nesting(items.type());
  const int axis = nesting.only_axis(along, nesting.axes() - 1);
  const Type type = nesting.item;
  if (!type.is_plain() || (nesting.levels > 0 && axis != nesting.axes() - 1))
    fail(Fault::type,
         fmt::format("scan combines plain values, which {} does not have along axis {}", nesting.type.text(), axis),
         "go along the innermost axis, or map the items to plain values");
  if (nesting.axes() == 1)
    return scan_list(form, combiner, initial.argument(), items, type).values;

  const Rows rows("scan", items, axis);
  Call call("scan", rows.items(), {&combiner});
  call.choose(form);
  Array values = uninitialized(call.device(), type, {rows.item_count()});
  if (call.device().is_gpu()) {
    const Array heads = heads_of(rows);
    scan_in_warps(call, form, combiner, initial.argument(), &heads, values);
    return rows.with_items(values);
  }
  constexpr std::int64_t short_row = 16;
  if (rows.item_count() < short_row * rows.count()) {
    scan_short_rows(call, form, initial, rows, values);
    return rows.with_items(values);
  }
  call.run_scalar({{"initial", initial.argument()}, {"offsets", rows.offsets()}, {"result", values}},
                  [&](const Inputs &in, const Value &start, const Value &offsets, const Value &out) {
                    for_each_row(offsets, [&](const Value &, const Row &row) {
                      if_(row.size() > 0,
                          [&] { Scanner{{in, form, type, out}}.run_alone(start, row.first, row.last); });
                    });
                  });
  return rows.with_items(values);
}

} // namespace

RowBounds algorithms::offsets_of(const Lazy &counts) {
  static const Function plus = Combine::plus;
  static const std::int64_t start = 0;
  const Scanned scanned = scan_list(Form::bounds, plus, start, counts, Scalar::i64);
  return {scanned.values, scanned.total.leaves().front()};
}

Array scan(const Function &combiner, const Lazy &items, const Along &axis) {
  return scan_along(Form::inclusive, combiner, 0, items, axis);
}

Array exclusive_scan(const Function &combiner, Lazy initial, const Lazy &items, const Along &axis) {
  return scan_along(Form::exclusive, combiner, weak(std::move(initial)), items, axis);
}

} // namespace ravel
