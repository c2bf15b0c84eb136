// Scans. A long list is cut into pieces: their totals are scanned, and then each piece is, from what precedes it.

#include "algorithms/scan.h"

#include "algorithms/rows.h"
#include "algorithms/warps.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace algorithms;

namespace {

enum class Form : std::uint8_t {
  inclusive,
  exclusive,
  bounds, ///< exclusive, with the total at the end
};

constexpr std::int64_t piece_of_warp = 1024;

void for_each_warp(const Value &count, FunctionRef<void(const Value &)> body) {
  over_warps(count, [&](const Value &number) { if_(number < count, [&] { body(number); }); });
}

/// One stretch of a scan, while its kernel is traced.
struct Scanner {
  const Inputs &in;
  Form form;
  Type type;
  Value out;
  bool by_warp = false; ///< all its lanes take the stretch together

  Value item(const Value &index) const { return cast(type, in.item(index)); }
  Value combine(const Value &a, const Value &b) const { return as_initial(type, in.function({a, b})); }

  void put(const Value &index, const Value &before, const Value &after) const {
    at(out, form == Form::bounds ? index + 1 : index) = form == Form::exclusive ? before : after;
  }

  /// Goes on from `total`. Each group of items is combined apart from it, so that it waits for one step and not many.
  void run(Var &total, const Value &first, const Value &last) const {
    if (by_warp)
      for_((last - first + warp_lanes - 1) / warp_lanes,
           [&](const Value &step) { run_lanes(total, first + step * warp_lanes, last); });
    else
      in_groups(first, last, [&](const Value &index, int count) { run_group(total, index, count); });
  }

  /// An item for each lane. `total` is of no use after a step that some lanes have none for.
  void run_lanes(Var &total, const Value &first, const Value &last) const {
    const Value index = first + lane_index();
    const Value has_item = index < last;
    Var own = if_(has_item, [&] { return item(index); }, [&] { return zero(type); });
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      const Value left = shuffle_up(own, distance);
      if_(has_item & (lane_index() >= distance), [&] { own = combine(left, own); });
    }
    if_(has_item, [&] { own = combine(total, own); });
    const Value before = select(lane_index() == 0, total, shuffle_up(own, 1));
    if_(has_item, [&] { put(index, before, own); });
    total = shuffle(own, warp_lanes - 1);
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
  const std::int64_t length = device.is_gpu() ? piece_of_warp : piece_length(false);
  Scanned result{uninitialized(device, type, {size + (form == Form::bounds ? 1 : 0)})};
  const auto finish = [&](const Value &out) {
    if (form != Form::bounds)
      return std::optional<Value>();
    at(out, 0) = 0;
    return std::optional<Value>(at(out, out.size() - 1));
  };

  if (size <= piece_length(device.is_gpu()) || (device.threads() == 1 && is_exact(type))) {
    if (size > 0 || form == Form::bounds)
      result.total = call.run_scalar({{"initial", initial}, {"result", result.values}},
                                     [&](const Inputs &in, const Value &start, const Value &out) {
                                       Scanner{in, form, type, out}.run_alone(start, 0, in.size());
                                       return finish(out);
                                     });
    return result;
  }

  Array totals = uninitialized(device, type, {(size - 1) / length});
  call.run({{"totals", totals}}, [&](const Inputs &in, const Value &out) {
    const Scanner scanner{in, form, type, out};
    parallel(out.size(), [&](const Value &piece) {
      const Value first = piece * length;
      at(out, piece) = reduce(in.combiner(), scanner.item(first), length - 1,
                              [&](const Value &k) { return scanner.item(first + 1 + k); });
    });
  });
  totals = scan_list(Form::inclusive, combiner, initial, on(call.venue(), totals), type).values;
  result.total =
      call.run_scalar({{"initial", initial}, {"totals", totals}, {"result", result.values}},
                      [&](const Inputs &in, const Value &start, const Value &earlier, const Value &out) {
                        const auto scan_piece = [&](const Value &piece, const Value &first, const Value &last) {
                          Scanner{in, form, type, out, device.is_gpu()}.run(
                              start, first, last, [&](Var &total, FunctionRef<Value(const Value &)> after) {
                                if_(piece > 0, [&] { total = after(at(earlier, piece - 1)); });
                              });
                        };
                        if (device.is_gpu())
                          for_each_warp(earlier.size() + 1, [&](const Value &piece) {
                            scan_piece(piece, piece * length, min(in.size(), (piece + 1) * length));
                          });
                        else
                          for_each_piece(in.size(), length, scan_piece);
                        return finish(out);
                      });
  return result;
}

/// One loop goes through many rows and starts anew at each, so no branch depends on their lengths.
void scan_short_rows(Call &call, Form form, const Lazy &initial, const Rows &rows, const Array &values) {
  constexpr std::int64_t rows_per_piece = 1024;
  call.run_scalar(
      {{"initial", initial.argument()},
       {"offsets", rows.offsets()},
       {"heads", zeros(call.device(), Scalar::boolean, {rows.item_count() + 1})},
       {"result", values}},
      [&](const Inputs &in, const Value &given, const Value &offsets, const Value &heads, const Value &out) {
        const Scanner scanner{in, form, out.type().element(), out};
        parallel(offsets.size(), [&](const Value &row) { at(heads, at(offsets, row)) = true; });
        for_each_piece(offsets.size() - 1, rows_per_piece, [&](const Value &, const Value &first, const Value &last) {
          Var total = zero(scanner.type);
          in_groups(at(offsets, first), at(offsets, last), [&](const Value &index, int count) {
            scanner.run_group_of_rows(total, index, count, given, heads);
          });
        });
      });
}

/// A lane takes a short row alone, and its warp takes the longer ones in turn. Where those are the rule, each has a
/// warp.
void scan_rows_in_warps(Call &call, Form form, const Lazy &initial, const Rows &rows, const Array &values) {
  const std::int64_t rows_of_warp = rows.item_count() > warp_lanes * rows.count() ? 1 : warp_lanes;
  call.run_scalar(
      {{"initial", initial.argument()}, {"offsets", rows.offsets()}, {"rows", rows_of_warp}, {"result", values}},
      [&](const Inputs &in, const Value &start, const Value &offsets, const Value &each, const Value &out) {
        const Value count = offsets.size() - 1;
        for_each_warp((count + each - 1) / each, [&](const Value &warp) {
          const Value own = warp * each + lane_index();
          Var is_long = false;
          if_((lane_index() < each) & (own < count), [&] {
            const Row row(offsets, own);
            is_long = row.size() > warp_lanes;
            if_((row.size() > 0) & !is_long,
                [&] { Scanner{in, form, out.type().element(), out}.run_alone(start, row.first, row.last); });
          });
          Var waiting = ballot(is_long);
          while_([&] { return waiting != 0; },
                 [&] {
                   const Row row(offsets, warp * each + lowest_lane(waiting));
                   Scanner{in, form, out.type().element(), out, true}.run_alone(start, row.first, row.last);
                   waiting &= waiting - 1;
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
  constexpr std::int64_t short_row = 16;
  if (call.device().is_gpu() || rows.item_count() < short_row * rows.count()) {
    (call.device().is_gpu() ? scan_rows_in_warps : scan_short_rows)(call, form, initial, rows, values);
    return rows.with_items(values);
  }
  call.run_scalar({{"initial", initial.argument()}, {"offsets", rows.offsets()}, {"result", values}},
                  [&](const Inputs &in, const Value &start, const Value &offsets, const Value &out) {
                    for_each_row(offsets, [&](const Value &, const Row &row) {
                      if_(row.size() > 0, [&] { Scanner{in, form, type, out}.run_alone(start, row.first, row.last); });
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
