#include "algorithms/warp_scan.h"

#include "algorithms/warps.h"

namespace ravel::algorithms {
namespace {

constexpr std::int64_t piece_of_warp = 1024;

/// It never combines items of two rows, since a combiner may fail on them.
struct WarpScanner : ScanItems {
  Value initial;
  std::optional<Value> heads; ///< none for a single row

  Value is_head(const Value &index) const { return heads ? Value(at(*heads, index)) : index == 0; }

  /// The first of a row takes in the initial value.
  Value started_item(const Value &index) const {
    Var own = item(index);
    if (form != Form::inclusive)
      if_(is_head(index), [&] { own = combine(as_initial(type, initial), own); });
    return own;
  }

  /// Of the last row that a whole piece has items of. `begins` is set to whether that row begins there.
  Value total_of(const Value &piece, const Place &begins) const {
    const Value first = piece * piece_of_warp;
    const Value start = !heads ? first : reduce(Combine::max, first, piece_of_warp, [&](const Value &k) {
      return first + select(is_head(first + k), k, 0);
    });
    begins = is_head(start);
    Var total = started_item(start);
    parallel(piece_of_warp, reducing(total, in.combiner()),
             [&](const Value &k) { if_(first + k > start, [&] { accumulate(total, item(first + k)); }); });
    return total;
  }

  /// An item for each lane. `total` is of no use after a step that some lanes have none for.
  void step(Var &total, const Value &first, const Value &last) const {
    const Value index = first + lane_index();
    const Value has_item = index < last;
    const Value starts_row = is_head(min(index, last - 1));
    // The lanes at which a row begins, with this one as the highest bit and those below it following.
    const Value begun = heads ? ballot(starts_row) << cast<std::uint32_t>(warp_lanes - 1 - lane_index()) : Value(0);
    const auto is_same_row = [&](int distance) {
      const Value exists = lane_index() >= distance;
      return heads ? exists & (begun < 1U << (warp_lanes - distance)) : exists;
    };
    Var own = if_(has_item, [&] { return started_item(index); }, [&] { return zero(type); });
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      const Value left = shuffle_up(own, distance);
      if_(has_item & is_same_row(distance), [&] { own = combine(left, own); });
    }
    if_(has_item & (heads ? begun == 0 : first > 0), [&] { own = combine(total, own); });
    const Value before = select(lane_index() == 0, total, shuffle_up(own, 1));
    if_(has_item, [&] {
      put(index, form == Form::exclusive ? select(starts_row, as_initial(type, initial), before) : before, own);
    });
    total = shuffle(own, warp_lanes - 1);
  }
};

} // namespace

Result scan_in_warps(Call &call, Form form, const Function &combiner, const Argument &initial, const Array *heads,
                     const Array &values) {
  const Device &device = call.device();
  const Type type = values.type().element();
  const bool has_rows = call.choose(heads != nullptr);
  const auto scanner = [&](const Inputs &in, const Value &start, const Value &marks, const Value &out) {
    return WarpScanner{{in, form, type, out}, start, has_rows ? std::optional(marks) : std::nullopt};
  };
  const Array marks = has_rows ? *heads : uninitialized(device, Scalar::boolean, {0});
  const std::int64_t whole_pieces = std::max<std::int64_t>(call.shape().front() - 1, 0) / piece_of_warp;
  const Array earlier = uninitialized(device, type, {whole_pieces});
  if (whole_pieces > 0) {
    const Array totals = uninitialized(device, type, {whole_pieces});
    const Array begins = uninitialized(device, Scalar::boolean, {whole_pieces});
    call.run({{"initial", initial}, {"heads", marks}, {"begins", begins}, {"totals", totals}},
             [&](const Inputs &in, const Value &start, const Value &given, const Value &begun, const Value &out) {
               parallel(out.size(), [&](const Value &piece) {
                 at(out, piece) = scanner(in, start, given, out).total_of(piece, at(begun, piece));
               });
             });
    const Lazy list = on(call.venue(), totals);
    Call next("scan", list, {&combiner});
    scan_in_warps(next, next.choose(Form::inclusive), combiner, initial, has_rows ? &begins : nullptr, earlier);
  }
  return call.run_scalar(
      {{"initial", initial}, {"heads", marks}, {"totals", earlier}, {"result", values}},
      [&](const Inputs &in, const Value &start, const Value &given, const Value &before, const Value &out) {
        over_warps(before.size() + 1, [&](const Value &piece) {
          const Value first = piece * piece_of_warp;
          const Value last = min(in.size(), first + piece_of_warp);
          Var total = if_((piece > 0) & (first < last), [&] { return Value(at(before, piece - 1)); },
                          [&] { return zero(type); });
          for_((last - first + warp_lanes - 1) / warp_lanes,
               [&](const Value &step) { scanner(in, start, given, out).step(total, first + step * warp_lanes, last); });
        });
        return finish_scan(form, out);
      });
}

} // namespace ravel::algorithms
