// The algorithms, as functions of scripts. The library does their work; this only reads their arguments.

#include "script/interpreter.h"
#include "script/stores.h"

#include <ravel/algorithms.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel::script {
namespace {

using Arguments = std::span<const Expression>;
using Maybe = std::optional<Datum>;

Datum as_result(const Array &array) { return of_array(array); }
Datum as_result(std::int64_t number) { return integer(number); }
Datum as_result(bool truth) { return boolean(truth); }
Datum as_result(const Result &result) {
  std::span<const std::int64_t> words = result.leaves();
  return from_words(result.type(), words);
}

} // namespace

bool Interpreter::names_axes(const Expression &e) const {
  return e.kind == Expression::Kind::call ? e.parts[0].is_name("along") && !find_callee(e)
                                          : e.is_name("per_row") && !find_variable(e.text);
}

std::span<const Interpreter::LibraryFunction> Interpreter::algorithm_functions() {
  // None if the call has no argument at that position.
  static constexpr auto axes_at = [](Interpreter &in, Arguments a, std::size_t position) {
    if (position >= a.size())
      return Along();
    const Expression &e = a[position];
    if (!in.names_axes(e) || e.parts.size() == 1 || e.parts.size() > Along::most_axes + 1)
      fail_at(in.locate(e.at), Fault::type, "this names no axes",
              fmt::format("write per_row, or along(0) with up to {} numbers", Along::most_axes));
    if (e.kind == Expression::Kind::name)
      return per_row;
    std::vector<int> axes;
    for (const Expression &axis : Arguments(e.parts).subspan(1))
      axes.push_back(static_cast<int>(std::clamp<Wide>(in.whole_number(axis), INT32_MIN, INT32_MAX)));
    return Along(axes);
  };
  static constexpr auto real_at = [](Interpreter &in, const Expression &e) {
    const Datum bound = in.evaluate(e);
    if (!bound.is_scalar())
      fail_at(in.locate(e.at), Fault::type, fmt::format("a number is needed here, but this is {}", bound.type.text()));
    return float_value(Scalar::f64, in.formulas_.convert(bound, Scalar::f64).word);
  };
  // `call(items)` or `call(items, axes)`, where the items are the argument at `position`.
  static constexpr auto reduction = [](Interpreter &in, Arguments a, std::size_t position, const auto &call) -> Maybe {
    const Lazy items = in.lazy_at(a[position]);
    return position + 1 == a.size() ? as_result(call(items)) : as_result(call(items, axes_at(in, a, position + 1)));
  };
  // `call(items, axis)` or `call(items, key, axis)`.
  static constexpr auto ordering = [](Interpreter &in, Arguments a, const auto &call) -> Maybe {
    const Lazy items = in.lazy_at(a[0]);
    if (a.size() == 1 || (a.size() == 2 && in.names_axes(a[1])))
      return of_array(call(items, axes_at(in, a, 1)));
    const Function key = in.function_at(a[1]);
    return of_array(call(items, key, axes_at(in, a, 2)));
  };

#define RAVEL_OVERLOADS_OF(name) [](const auto &...given) { return ravel::name(given...); }
#define RAVEL_REDUCTION(name)                                                                                          \
  {                                                                                                                    \
    #name, 1, 2, [](Interpreter &in, Arguments a) { return reduction(in, a, 0, RAVEL_OVERLOADS_OF(name)); }            \
  }

  static constexpr LibraryFunction functions[] = {
      {"map", 2, any_number, [](Interpreter &in, Arguments a) -> Maybe { return of_array(in.mapping(a, false)); }},
      {"map_items", 2, any_number, [](Interpreter &in, Arguments a) -> Maybe { return of_array(in.mapping(a, true)); }},

      {"reduce", 3, 4,
       [](Interpreter &in, Arguments a) {
         const Function combiner = in.function_at(a[0]);
         const Lazy initial = pack(in.evaluate(a[1]));
         return reduction(in, a, 2, [&](const auto &...given) { return reduce(combiner, initial, given...); });
       }},
      RAVEL_REDUCTION(sum),
      RAVEL_REDUCTION(min),
      RAVEL_REDUCTION(max),
      RAVEL_REDUCTION(argmin),
      RAVEL_REDUCTION(argmax),
      RAVEL_REDUCTION(any),
      RAVEL_REDUCTION(all),
      RAVEL_REDUCTION(count),
      {"scan", 2, 3,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Function combiner = in.function_at(a[0]);
         const Lazy items = in.lazy_at(a[1]);
         return of_array(scan(combiner, items, axes_at(in, a, 2)));
       }},
      {"exclusive_scan", 3, 4,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Function combiner = in.function_at(a[0]);
         const Lazy initial = pack(in.evaluate(a[1]));
         const Lazy items = in.lazy_at(a[2]);
         return of_array(exclusive_scan(combiner, initial, items, axes_at(in, a, 3)));
       }},
      {"histogram", 4, 5,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy values = in.lazy_at(a[0]);
         const std::int64_t bins = in.whole_number(a[1]);
         const double low = real_at(in, a[2]);
         const double high = real_at(in, a[3]);
         return of_array(a.size() == 4 ? histogram(values, bins, low, high)
                                       : histogram(values, bins, low, high, in.lazy_at(a[4])));
       }},

      {"filter", 2, 3,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Function keep = in.function_at(a[0]);
         const Lazy items = in.lazy_at(a[1]);
         return of_array(filter(keep, items, axes_at(in, a, 2)));
       }},
      {"filter_by", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy mask = in.lazy_at(a[0]);
         return of_array(filter_by(mask, in.lazy_at(a[1])));
       }},
      {"sort", 1, 3, [](Interpreter &in, Arguments a) { return ordering(in, a, RAVEL_OVERLOADS_OF(sort)); }},
      {"argsort", 1, 3, [](Interpreter &in, Arguments a) { return ordering(in, a, RAVEL_OVERLOADS_OF(argsort)); }},
      {"group_by", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy items = in.lazy_at(a[0]);
         return of_array(group_by(items, in.function_at(a[1])));
       }},
      {"reverse", 1, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy items = in.lazy_at(a[0]);
         return of_array(reverse(items, axes_at(in, a, 1)));
       }},
      {"gather", 2, 3,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy items = in.lazy_at(a[0]);
         const Lazy indices = in.lazy_at(a[1]);
         return of_array(a.size() == 2 ? gather(items, indices) : gather(items, indices, axes_at(in, a, 2)));
       }},
      {"scatter", 3, 4,
       [](Interpreter &in, Arguments a) -> Maybe {
         Array into = in.array_at(a[0]);
         const Lazy indices = in.lazy_at(a[1]);
         Deferred given = in.defer(a[2]);
         // The host moves strings, and it takes them from a list.
         if (const Datum *one = std::get_if<Datum>(&given); one && one->type.rank() == 0 && one->type.node().has_opaque)
           given = of_array(make_array(convert(in.formulas_, only_item(*one), into.type(), "values")));
         const Lazy values = in.as_lazy(given);
         if (a.size() == 3)
           return scatter(into, indices, values), std::nullopt;
         const std::optional<Combine> combine = in.function_at(a[3]).known();
         if (!combine)
           fail_at(in.locate(a[3].at), Fault::type, "scatter cannot combine with this",
                   "it takes add, multiply, min or max");
         return scatter(into, indices, values, *combine), std::nullopt;
       }},
      {"flatten", 1, 1, [](Interpreter &in, Arguments a) -> Maybe { return of_array(flatten(in.lazy_at(a[0]))); }},
      {"unflatten", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy items = in.lazy_at(a[0]);
         return of_array(unflatten(items, in.lazy_at(a[1])));
       }},
      {"pairs", 1, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy items = in.lazy_at(a[0]);
         return of_array(pairs(items, axes_at(in, a, 1)));
       }},
      {"cross", 2, 3,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Lazy left = in.lazy_at(a[0]);
         const Lazy right = in.lazy_at(a[1]);
         return of_array(cross(left, right, axes_at(in, a, 2)));
       }},
  };
#undef RAVEL_REDUCTION
#undef RAVEL_OVERLOADS_OF
  return functions;
}

} // namespace ravel::script
