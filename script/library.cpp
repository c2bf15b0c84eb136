// The functions that only scripts have, and those that a script can do on more than a kernel can.

#include "lib/on_exit.h"
#include "lib/utf8.h"
#include "script/generators.h"
#include "script/interpreter.h"

#include <ravel/files.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel::script {
namespace {

using Arguments = std::span<const Expression>;
using Maybe = std::optional<Datum>;

constexpr std::size_t any_number = 1 << 16;

const Array &expect_array(const Datum &value) {
  if (!value.array)
    fail(Fault::type, fmt::format("an array is needed here, but this is {}", value.type.text()));
  return *value.array;
}

const std::string &expect_string(const Datum &value) {
  if (!value.is_string())
    fail(Fault::type, fmt::format("a string is needed here, but this is {}", value.type.text()));
  return value.text;
}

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

} // namespace

std::span<const Interpreter::LibraryFunction> Interpreter::library() {
  static constexpr auto array_at = [](Interpreter &in, const Expression &e) {
    return in.at(e.at, [&] { return expect_array(in.evaluate(e)); });
  };
  static constexpr auto string_at = [](Interpreter &in, const Expression &e) {
    return in.at(e.at, [&] { return expect_string(in.evaluate(e)); });
  };
  static constexpr auto with_progress = [](Interpreter &in, const std::string &label, const auto &work) {
    const OnExit finish([&] { in.report_progress(1, 1, label); });
    in.report_progress(0, 0, label);
    return work();
  };

  static constexpr LibraryFunction functions[] = {
      {"print", 1, any_number,
       [](Interpreter &in, Arguments a) -> Maybe {
         std::vector<Datum> values;
         for (const Expression &each : a)
           values.push_back(in.evaluate(each));
         const Datum shown = a.size() == 1 ? std::move(values.front()) : aggregate(std::move(values));
         in.show(shown);
         return std::nullopt;
       }},
      {"array", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         const Datum items = in.literal(a[1]);
         const int rank = rank_of(items, element);
         return of_array(in.at(a[1].at, [&] {
           return make_array(
               convert(in.formulas_, items, rank == 1 ? Type::list(element) : Type::nd_array(element, rank), "array"));
         }));
       }},
      {"zeros", 2, 1 + max_rank,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         std::vector<std::int64_t> shape;
         for (const Expression &extent : a.subspan(1))
           shape.push_back(in.whole_number(extent));
         return of_array(zeros(cpu(), element, shape));
       }},
      {"lists", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         const Array given = array_at(in, a[1]);
         std::vector<std::int64_t> lengths(given.size());
         for (std::int64_t row = 0; row < given.size(); ++row) {
           const Datum length = item_of(of_array(given), row);
           if (!length.is_scalar() || !is_integer(length.type.scalar()))
             fail_at(in.locate(a[1].at), Fault::type,
                     fmt::format("lengths must be integers, not {}", length.type.text()));
           lengths[row] = length.word;
         }
         return of_array(zeroed_lists(element, lengths));
       }},
      {"range", 1, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::int64_t begin = a.size() == 2 ? in.whole_number(a[0]) : 0;
         return of_array(integer_range(begin, in.whole_number(a.back())));
       }},
      {"random", 2, 3,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Type element = in.type_of(a[0]);
         const std::int64_t count = in.whole_number(a[1]);
         return of_array(random_array(element, count, a.size() == 3 ? in.whole_number(a[2]) : 0));
       }},
      {"load", 1, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::string path = string_at(in, a[0]);
         const std::optional<Type> element = a.size() == 2 ? std::optional(in.type_of(a[1])) : std::nullopt;
         return of_array(
             with_progress(in, "loading " + path, [&] { return element ? load(path, *element) : load(path); }));
       }},
      {"save", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::string path = string_at(in, a[0]);
         const Array value = pack(in.evaluate(a[1]));
         with_progress(in, "saving " + path, [&] { save(path, value); });
         return std::nullopt;
       }},
      {"relayout", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Array array = array_at(in, a[0]);
         const Expression &layout = a[1];
         if (layout.is_name("aos") || layout.is_name("soa"))
           return of_array(to(cpu(), array, layout.is_name("aos") ? Layout::aos() : Layout::soa()));
         if (layout.kind != Expression::Kind::call || !layout.parts[0].is_name("aosoa") || layout.parts.size() != 2)
           fail_at(in.locate(layout.at), Fault::type, "this is not a layout", "the layouts are aos, soa and aosoa(n)");
         const std::int64_t block =
             std::clamp<std::int64_t>(in.whole_number(layout.parts[1]), lowest(Scalar::i32), highest(Scalar::i32));
         return of_array(to(cpu(), array, Layout::aosoa(static_cast<int>(block))));
       }},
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

      {"len", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum items = in.evaluate(a[0]);
         return integer(items.is_string() ? character_count(items.text) : length_of(items));
       }},
      {"shape", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum items = in.evaluate(a[0]);
         const std::vector<std::int64_t> shape = items.array ? items.array->shape() : std::vector{length_of(items)};
         const std::int64_t axis = in.whole_number(a[1]);
         if (axis < 0 || axis >= std::ssize(shape))
           fail_at(in.locate(a[1].at), Fault::type, fmt::format("{} has no axis {}", items.type.text(), axis));
         return integer(shape[axis]);
       }},
      {"fields", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         Datum names{Type::list(Type::string())};
         if (const Type type = in.type_in(a[0]); !is_option(type))
           for (const Field &field : type.fields())
             names.parts.push_back(string(field.name));
         return of_array(make_array(names));
       }},
      {"typeof", 1, 1, [](Interpreter &in, Arguments a) -> Maybe { return string(in.type_in(a[0]).text()); }},
      {"eltype", 1, 1, [](Interpreter &in, Arguments a) -> Maybe { return string(in.type_in(a[0]).element().text()); }},
      {"value", 1, 1,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum option = in.evaluate(a[0]);
         if (option.is_null())
           fail(Fault::assertion, spelling(a[0]) + " is null", "test it with is_null, or use value_or");
         return is_option(option.type) ? option.parts.back() : option;
       }},
      {"value_or", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum option = in.evaluate(a[0]);
         const Datum fallback = in.evaluate(a[1]);
         if (option.type.is_plain() && fallback.type.is_plain())
           return in.formulas_.apply("value_or", option, fallback);
         return option.is_null() ? fallback : is_option(option.type) ? option.parts.back() : option;
       }},
  };
  return functions;
}

const Interpreter::LibraryFunction *Interpreter::find_library_function(const Expression &call) const {
  const auto found = std::ranges::find_if(
      library(), [&](const LibraryFunction &function) { return call.parts[0].is_name(function.name); });
  return found == library().end() || find_callee(call) ? nullptr : &*found;
}

} // namespace ravel::script
