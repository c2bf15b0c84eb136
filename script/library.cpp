// The functions that only scripts have, and those that a script can do on more than a kernel can.

#include "lib/on_exit.h"
#include "lib/utf8.h"
#include "script/interpreter.h"

#include <ravel/files.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel::script {
namespace {

using Arguments = std::span<const Expression>;
using Maybe = std::optional<Datum>;

const std::string &expect_string(const Datum &value) {
  if (!value.is_string())
    fail(Fault::type, fmt::format("a string is needed here, but this is {}", value.type.text()));
  return value.text;
}

bool is_array_of_options(Type type) {
  return is_sequence(type) && (is_option(type.element()) || is_array_of_options(type.element()));
}

} // namespace

std::span<const Interpreter::LibraryFunction> Interpreter::library() {
  static const auto *const all = [] {
    auto *functions = new std::vector<LibraryFunction>;
    for (const std::span<const LibraryFunction> part : {basic_functions(), array_functions(), algorithm_functions()})
      functions->insert(functions->end(), part.begin(), part.end());
    return functions;
  }();
  return *all;
}

std::span<const Interpreter::LibraryFunction> Interpreter::basic_functions() {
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
      {"load", 1, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::string path = string_at(in, a[0]);
         const std::optional<Type> element = a.size() == 2 ? std::optional(in.type_of(a[1])) : std::nullopt;
         return of_array(in.on_device(
             with_progress(in, "loading " + path, [&] { return element ? load(path, *element) : load(path); })));
       }},
      {"save", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const std::string path = string_at(in, a[0]);
         const Array value = pack(in.evaluate(a[1]));
         in.finish_launches();
         with_progress(in, "saving " + path, [&] { save(path, value); });
         return std::nullopt;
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
         if (is_array_of_options(option.type))
           return as_datum(Lazy(in.formulas_.of_items("value"), {in.as_lazy(option)}, true));
         if (option.is_null())
           fail(Fault::assertion, spelling(a[0]) + " is null", "test it with is_null, or use value_or");
         return is_option(option.type) ? option.parts.back() : option;
       }},
      {"value_or", 2, 2,
       [](Interpreter &in, Arguments a) -> Maybe {
         const Datum option = in.evaluate(a[0]);
         const Datum fallback = in.evaluate(a[1]);
         if (is_array_of_options(option.type) || (option.type.is_plain() && fallback.type.is_plain()))
           return in.combine("value_or", option, fallback);
         return option.is_null() ? fallback : is_option(option.type) ? option.parts.back() : option;
       }},
  };
  return functions;
}

const Interpreter::LibraryFunction *Interpreter::find_library_function(const Expression &call) const {
  const bool takes_two_values = (call.parts[0].is_name("min") || call.parts[0].is_name("max")) &&
                                call.parts.size() > 2 && !names_axes(call.parts.back());
  if (takes_two_values)
    return nullptr;
  const auto found = std::ranges::find_if(
      library(), [&](const LibraryFunction &function) { return call.parts[0].is_name(function.name); });
  return found == library().end() || find_callee(call) ? nullptr : &*found;
}

} // namespace ravel::script
