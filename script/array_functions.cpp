// The functions of scripts that make arrays, view them in other ways, and change their length.

#include "algorithms/arrays/fill.h"
#include "algorithms/arrays/list_lengths.h"
#include "lib/views.h"
#include "script/generators.h"
#include "script/interpreter.h"
#include "script/patches.h"

#include <ravel/array_ops.h>

#include <fmt/ranges.h>

#include <algorithm>

namespace ravel::script {
namespace {

using Arguments = std::span<const Expression>;
using Maybe = std::optional<Datum>;

/// How many more levels of lists a literal has than the element type, and one: `array(f32, [[1, 2], [3, 4]])` has 2.
int rank_of(const Datum &items, Type element) {
  int rank = 0;
  for (const Datum *level = &items; level && is_sequence(level->type);
       level = level->parts.empty() ? nullptr : &level->parts.front())
    rank += level->array ? level->type.rank() : 1;
  for (; element.rank() > 0 || is_option(element);
       element = is_option(element) ? payload_of(element) : element.element())
    rank -= element.rank();
  return element.kind() == Kind::tuple ? 1 : std::max(rank, 1);
}

int clamped(std::int64_t number) {
  return static_cast<int>(std::clamp<Wide>(number, lowest(Scalar::i32), highest(Scalar::i32)));
}

/// The list literal `[item]`.
Layout split_all_but(const std::vector<Type> &kept_whole) {
  return Layout::mixed([kept_whole](std::string_view, Type type) {
    return std::ranges::find(kept_whole, type) == kept_whole.end() ? Layout::soa() : Layout::aos();
  });
}

/// `array` with each leaf that `columns` names by its path stored in that array.
Array with_columns(const Array &array, const Datum &columns) {
  if (columns.type.kind() != Kind::record)
    fail(Fault::type, fmt::format("replace takes a record of arrays, not {}", columns.type.text()),
         R"(as in replace(a, {"pos.x": xs}))");
  std::vector<std::string> paths;
  const Array result = replace_storage(array, [&](std::string_view path, const Array &values) {
    const int position = columns.type.find_field(paths.emplace_back(path));
    return position < 0 ? values : expect_array(columns.parts[position]);
  });
  for (const Field &column : columns.type.fields())
    if (std::ranges::find(paths, column.name) == paths.end())
      fail(Fault::unknown_name, fmt::format("the items have no number at '{}'", column.name),
           fmt::format("the paths of their numbers are '{}'", fmt::join(paths, "', '")));
  return result;
}

} // namespace

Array Interpreter::on_device(const Array &on_host) {
  return device().is_gpu() ? to(device(), on_host, on_host.layout()) : on_host;
}

Array Interpreter::array_at(const Expression &e) {
  return at(e.at, [&] { return expect_array(evaluate(e)); });
}

std::span<const Interpreter::LibraryFunction> Interpreter::array_functions() {
  static constexpr auto whole_numbers = [](Interpreter &in, Arguments a) {
    std::vector<std::int64_t> numbers;
    for (const Expression &each : a)
      numbers.push_back(in.whole_number(each));
    return numbers;
  };
  // An array of that type as it is, and anything else converted by the rule for stores.
  static constexpr auto items_as = [](Interpreter &in, const Expression &e, const Datum &items, Type type) {
    if (items.array && items.type == type)
      return *items.array;
    return in.at(e.at, [&] { return make_array(convert(in.formulas_, items, type, "array")); });
  };
  static constexpr auto integers_at = [](Interpreter &in, const Expression &e) {
    const Datum items = in.literal(e);
    return items.array ? *items.array : items_as(in, e, items, Type::list(Scalar::i64));
  };
  static constexpr auto layout_at = [](Interpreter &in, const Expression &e) {
    const auto calls = [&](std::string_view name) {
      return e.kind == Expression::Kind::call && e.parts[0].is_name(name);
    };
    if (e.is_name("aos") || e.is_name("soa"))
      return e.is_name("aos") ? Layout::aos() : Layout::soa();
    if (calls("aosoa") && e.parts.size() == 2)
      return Layout::aosoa(clamped(in.whole_number(e.parts[1])));
    if (!calls("soa"))
      fail_at(in.locate(e.at), Fault::type, "this is not a layout",
              "the layouts are aos, soa, soa(T, ...) and aosoa(n)");
    std::vector<Type> kept_whole;
    for (const Expression &each : Arguments(e.parts).subspan(1))
      kept_whole.push_back(in.type_of(each));
    return split_all_but(kept_whole);
  };
  // It is looked up after the other arguments, whose evaluation may assign to it.
  static constexpr auto array_variable = [](Interpreter &in, const Expression &e) -> Array & {
    const Reference place = in.refer(e);
    in.at(e.at, [&] { expect_array(place.get()); });
    if (!place.is_mutable)
      fail_at(in.locate(e.at), Fault::read_only, fmt::format("the length of {} cannot be changed", spelling(e)),
              "only an array that is declared with var can grow or shrink");
    return *place.datum->array;
  };

  static constexpr LibraryFunction functions[] = {
      {"array", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         const Datum items = in.literal(a[1]);
         const int rank = rank_of(items, element);
         const Array made = items_as(in, a[1], items, rank == 1 ? Type::list(element) : Type::nd_array(element, rank));
         return of_array(items.array ? to(in.device(), made) : in.on_device(made));
       }},
      {"zeros", 2, 1 + max_rank,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         return of_array(zeros(in.device(), element, whole_numbers(in, a.subspan(1))));
       }},
      {"lists", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         return of_array(jagged(in.device(), element, integers_at(in, a[1])));
       }},
      {"split", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array items = in.array_at(a[0]);
         return of_array(lists(to(in.device(), integers_at(in, a[1])), items));
       }},
      {"range", 1, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::int64_t begin = a.size() == 2 ? in.whole_number(a[0]) : 0;
         return of_array(in.on_device(integer_range(begin, in.whole_number(a.back()))));
       }},
      {"random", 2, 3,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         const std::int64_t count = in.whole_number(a[1]);
         return of_array(in.on_device(random_array(element, count, a.size() == 3 ? in.whole_number(a[2]) : 0)));
       }},
      {"relayout", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array array = in.array_at(a[0]);
         return of_array(to(in.device(), array, layout_at(in, a[1])));
       }},
      {"copy", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array array = in.array_at(a[0]);
         return of_array(to(in.device(), array, array.layout()));
       }},
      {"similar", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         return of_array(algorithms::shaped_like(in.device(), in.array_at(a[0]), Contents::zeros));
       }},
      {"take", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array items = in.array_at(a[0]);
         return of_array(take(in.device(), items, integers_at(in, a[1])));
       }},
      {"concatenate", 2, any_number,
       [](Interpreter &in, Arguments a) -> Maybe {
         std::vector<Array> parts{in.array_at(a[0])};
         int axis = 0;
         for (const Expression &each : a.subspan(1))
           if (const Datum part = in.literal(each); &each == &a.back() && part.is_scalar())
             axis = clamped(in.at(each.at, [&] { return expect_integer(part); }));
           else
             parts.push_back(items_as(in, each, part, parts.front().type()));
         return of_array(concatenate(in.device(), std::vector<Argument>(parts.begin(), parts.end()), axis));
       }},
      {"lengths", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe { return of_array(lengths(in.device(), in.array_at(a[0]))); }},

      {"zip", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum record = in.evaluate(a[0]);
         if (record.type.kind() != Kind::record)
           fail(Fault::type, fmt::format("zip takes a record of arrays, not {}", record.type.text()),
                "as in zip({x: xs, y: ys})");
         std::vector<Column> columns;
         columns.reserve(record.parts.size());
         for (const Datum &column : record.parts)
           columns.push_back({record.type.fields()[columns.size()].name, expect_array(column)});
         return of_array(zip(columns));
       }},
      {"leaves", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         std::vector<Datum> views;
         std::vector<std::string> paths;
         for (const auto &[path, values] : in.array_at(a[0]).leaves()) {
           paths.push_back(path);
           views.push_back(of_array(values));
         }
         return aggregate(std::move(views), paths);
       }},
      {"replace", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array array = in.array_at(a[0]);
         return of_array(with_columns(array, in.evaluate(a[1])));
       }},
      {"reshape", 2, 1 + max_rank,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array array = in.array_at(a[0]);
         return of_array(array.reshape(whole_numbers(in, a.subspan(1))));
       }},
      {"transpose", 1, 1 + max_rank,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array array = in.array_at(a[0]);
         std::vector<int> axes;
         std::ranges::transform(whole_numbers(in, a.subspan(1)), std::back_inserter(axes), clamped);
         return of_array(array.transpose(axes));
       }},

      {"fill", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         Array array = in.array_at(a[0]);
         const Datum value = in.literal(a[1]);
         const Type one = Type::list(algorithms::filled_type(array.type(), value.type));
         algorithms::fill_with(in.device(), array, items_as(in, a[1], only_item(value), one));
         return std::nullopt;
       }},
      {"copy_box", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const auto patch_at = [&](const Expression &e) {
           return in.at(e.at, [&] { return patch_of(in.literal(e)); });
         };
         const Patch from = patch_at(a[0]);
         return boolean(copy_box(from, patch_at(a[1]), {.threads = in.device().threads()}));
       }},
      {"append", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum items = in.literal(a[1]);
         Array &array = array_variable(in, a[0]);
         array.append(items_as(in, a[1], items, array.type()));
         return std::nullopt;
       }},
      {"push", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum item = in.literal(a[1]);
         Array &array = array_variable(in, a[0]);
         if (item.array && item.type.rank() == 1 && item.type == part_type(array.type(), 0))
           array.push_back(*item.array);
         else
           array.append(items_as(in, a[1], only_item(item), array.type()));
         return std::nullopt;
       }},
      {"resize", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::int64_t size = in.whole_number(a[1]);
         array_variable(in, a[0]).resize(size);
         return std::nullopt;
       }},
      {"erase", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const bool is_range = a[1].kind == Expression::Kind::range;
         const std::vector<std::int64_t> bounds = whole_numbers(in, is_range ? Arguments(a[1].parts) : a.subspan(1));
         Array &array = array_variable(in, a[0]);
         if (!is_range)
           expect_index(bounds.front(), array.size());
         array.erase(bounds.front(), is_range ? bounds.back() : bounds.front() + 1);
         return std::nullopt;
       }},
  };
  return functions;
}

} // namespace ravel::script
