// The language's names for the builder's functions. No type rule lives here.

#include "kernels-ir/language/builtins.h"

#include "lib/formats/json.h"
#include "lib/type_node.h"

#include <ravel/grid.h>
#include <ravel/math.h>
#include <ravel/option.h>
#include <ravel/print.h>
#include <ravel/random.h>

#include <algorithm>

namespace ravel::language {
namespace {

template <Value (*Function)(const Operand &)> constexpr Builtin unary(std::string_view name) {
  return {name, 1, [](const BuiltinCall &call) { return held(Function(call.operand(0))); }, {}, true};
}

template <Value (*Function)(const Operand &, const Operand &)>
constexpr Builtin binary(std::string_view name, std::optional<Combine> combines = {}) {
  const auto apply = [](const BuiltinCall &call) {
    const Operand left = call.operand(0);
    return held(Function(left, call.operand(1)));
  };
  return {name, 2, apply, combines, true};
}

template <Value (*Function)(const Place &, const Operand &)> constexpr Builtin update(std::string_view name) {
  const auto apply = [](const BuiltinCall &call) { return held(Function(call.place(0), call.value(1))); };
  return {.name = name, .arity = 2, .apply = apply, .writes_first = true};
}

Type type_of_argument(const BuiltinCall &call) {
  const Type *type = std::get_if<Type>(&call.arguments.front());
  return type ? *type : call.place(0).type();
}

template <Kind... Kinds> constexpr Builtin kind_test(std::string_view name) {
  return {name, 1, [](const BuiltinCall &call) {
            return held(Value(((type_of_argument(call).kind() == Kinds) || ...), call.where));
          }};
}

/// Types and field names are compared while specializing.
template <bool Equal> Meaning compare(const BuiltinCall &call) {
  const auto both = [&]<class T>() -> std::optional<bool> {
    const T *a = std::get_if<T>(&call.arguments[0]);
    const T *b = std::get_if<T>(&call.arguments[1]);
    return a && b ? std::optional(*a == *b) : std::nullopt;
  };
  for (const std::optional<bool> same : {both.template operator()<Type>(), both.template operator()<Text>()})
    if (same)
      return held(Value(*same == Equal, call.where));
  const Operand left = call.operand(0);
  return held(Equal ? left == call.operand(1) : left != call.operand(1));
}

Meaning length(const BuiltinCall &call) {
  if (const Texts *names = std::get_if<Texts>(&call.arguments.front()))
    return held(Value(std::ssize(*names), call.where));
  if (const Type type = call.place(0).type(); type.kind() == Kind::tuple)
    return held(Value(part_count(type), call.where));
  return held(call.place(0).size(call.where));
}

Meaning field_names(const BuiltinCall &call) {
  Texts names;
  if (const Type type = type_of_argument(call); type.kind() != Kind::option)
    for (const Field &field : type.fields())
      names.push_back(field.name);
  return names;
}

Meaning reduce_items(const BuiltinCall &call) {
  const Combiner combiner = call.combiner(call.arguments[0]);
  return held(reduce(combiner, call.value(1), call.place(2), call.where));
}

constexpr Builtin position(std::string_view name, Value (*along)(int, Location)) {
  return {.name = name, .arity = 0, .apply = nullptr, .position = along};
}

Meaning shared_array(const BuiltinCall &call) {
  std::vector<std::int64_t> shape;
  for (const Meaning &extent : call.arguments.subspan(1))
    shape.push_back(as_constant(extent, call.where));
  return Held{shared(as_type(call.arguments[0], call.where), shape, call.where).handle(), true};
}

/// As a script prints: one value, or several as a tuple.
Meaning print_values(const BuiltinCall &call) {
  const bool is_tuple = call.arguments.size() > 1;
  std::vector<std::string> texts{is_tuple ? "[" : ""};
  std::vector<Operand> values;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    texts.back() += i > 0 ? "," : "";
    if (const Text *text = std::get_if<Text>(&call.arguments[i])) {
      texts.back() += json_text(Data(Argument(*text)));
      continue;
    }
    values.push_back(call.value(i));
    texts.emplace_back();
  }
  texts.back() += is_tuple ? "]" : "";
  print_line(std::move(texts), values, call.where);
  return {};
}

constexpr Builtin operators[] = {
    binary<operator+ >("+", Combine::plus),
    binary<operator- >("-"),
    binary<operator*>("*", Combine::times),
    binary<operator/ >("/"),
    binary<operator% >("%"),
    binary<operator&>("&", Combine::bit_and),
    binary<operator| >("|", Combine::bit_or),
    binary<operator^ >("^", Combine::bit_xor),
    binary<operator&>("&&", Combine::bit_and),
    binary<operator| >("||", Combine::bit_or),
    binary<(operator<<)>("<<"),
    binary<(operator>>)>(">>"),
    binary<(operator<)>("<"),
    binary<(operator<=)>("<="),
    binary<(operator>)>(">"),
    binary<(operator>=)>(">="),
    {"==", 2, compare<true>},
    {"!=", 2, compare<false>},
    unary<operator- >("unary -"),
    unary<operator~ >("unary ~"),
    {"unary !", 1, [](const BuiltinCall &call) { return held(!call.operand(0).value); }},
};

constexpr Builtin functions[] = {
#define RAVEL_UNARY(name) unary<name>(#name),
#define RAVEL_BINARY(name) binary<name>(#name),
#include "kernels-ir/ir/elementary.def"
    unary<abs>("abs"),
    unary<sqrt>("sqrt"),
    unary<floor>("floor"),
    unary<ceil>("ceil"),
    unary<trunc>("trunc"),
    unary<round>("round"),
    unary<isnan>("isnan"),
    unary<popcount>("popcount"),
    {"bit_cast", 2, [](const BuiltinCall &c) { return held(bit_cast(as_type(c.arguments[0], c.where), c.value(1))); }},
    binary<min>("min", Combine::min),
    binary<max>("max", Combine::max),
    binary<fmin>("fmin"),
    binary<fmax>("fmax"),
    binary<floor_div>("floor_div"),
    binary<mod>("mod"),
    binary<copysign>("copysign"),
    binary<complex>("complex"),
    unary<real>("real"),
    unary<imag>("imag"),
    unary<conj>("conj"),
    unary<arg>("arg"),
    {"fma",
     3,
     [](const BuiltinCall &call) { return held(fma(call.operand(0), call.operand(1), call.operand(2))); },
     {},
     true},
    binary<operator+ >("add", Combine::plus),
    binary<operator*>("multiply", Combine::times),
    {"random", 3,
     [](const BuiltinCall &c) { return held(random(as_type(c.arguments[0], c.where), c.value(1), c.value(2))); }},

    unary<is_null>("is_null"),
    {"value", 1, [](const BuiltinCall &call) { return held(value(call.value(0))); }},
    {"some", 1, [](const BuiltinCall &call) { return held(some(call.value(0))); }},
    {"value_or", 2, [](const BuiltinCall &call) { return held(value_or(call.value(0), call.value(1))); }},

    {"len", 1, length},
    {"shape", 2,
     [](const BuiltinCall &call) {
       const std::int64_t axis = std::clamp<std::int64_t>(as_constant(call.arguments[1], call.where), -1, max_rank);
       return held(call.place(0).extent(static_cast<int>(axis), call.where));
     }},
    {"sum", 1, [](const BuiltinCall &call) { return held(sum(call.place(0), call.where)); }},
    {"reduce", 3, reduce_items},
    update<atomic_min>("atomic_min"),
    update<atomic_max>("atomic_max"),
    update<atomic_add>("atomic_add"),
    update<atomic_and>("atomic_and"),
    update<atomic_or>("atomic_or"),
    update<atomic_xor>("atomic_xor"),
    update<atomic_exchange>("atomic_exchange"),
    {.name = "compare_and_swap",
     .arity = 3,
     .apply = [](const BuiltinCall &c) { return held(compare_and_swap(c.place(0), c.value(1), c.value(2))); },
     .writes_first = true},
    {.name = "unique",
     .arity = 1,
     .apply = [](const BuiltinCall &call) -> Meaning { return Held{unique(call.place(0)).handle(), true}; },
     .writes_first = true},

    position("thread_index", thread_index),
    position("block_index", block_index),
    position("block_size", block_size),
    position("grid_size", grid_size),
    position("global_index", global_index),
    position("lane_index", [](int, Location where) { return lane_index(where); }),
    position("warp_index", [](int, Location where) { return warp_index(where); }),
    {.name = "shared", .arity = 2, .apply = shared_array, .takes_type = true, .takes_more = true},
    {"barrier", 0,
     [](const BuiltinCall &call) -> Meaning {
       barrier(call.where);
       return {};
     }},
    binary<shuffle>("shuffle"),
    binary<shuffle_up>("shuffle_up"),
    binary<shuffle_down>("shuffle_down"),
    binary<shuffle_xor>("shuffle_xor"),
    unary<ballot>("ballot"),
    unary<vote_any>("vote_any"),
    unary<vote_all>("vote_all"),
    {.name = "print", .arity = 1, .apply = print_values, .takes_more = true},

    {"fields", 1, field_names},
    {"typeof", 1, [](const BuiltinCall &call) -> Meaning { return type_of_argument(call); }},
    {"eltype", 1, [](const BuiltinCall &call) -> Meaning { return type_of_argument(call).element(); }},
    {.name = "zero",
     .arity = 1,
     .apply = [](const BuiltinCall &call) { return held(zero(as_type(call.arguments[0], call.where), call.where)); },
     .takes_type = true},
    kind_test<Kind::scalar>("is_scalar"),
    kind_test<Kind::record, Kind::tuple>("is_record"),
    kind_test<Kind::list, Kind::nd_array, Kind::fixed_array>("is_array"),
    kind_test<Kind::option>("is_option"),
    {"is_complex", 1, [](const BuiltinCall &c) { return held(Value(type_of_argument(c).is_complex(), c.where)); }},
};

} // namespace

Operand BuiltinCall::operand(std::size_t i) const {
  if (is_sequence(place(i).type()))
    fail_at(where, Fault::unsupported, "a kernel or fn cannot do arithmetic on whole arrays",
            "loop over the items, or do it in the script");
  return value(i);
}

std::span<const Builtin> builtins() { return functions; }

const Builtin *find_builtin(std::string_view name) {
  for (const std::span<const Builtin> table : {std::span<const Builtin>(operators), builtins()})
    if (const auto found = std::ranges::find(table, name, &Builtin::name); found != table.end())
      return &*found;
  return nullptr;
}

void compound_assign(std::string_view symbol, const Place &place, const Operand &value) {
  using Assignment = std::pair<std::string_view, void (Place::*)(const Operand &) const>;
  constexpr Assignment assignments[] = {
      {"+", &Place::operator+= },
       {"-", &Place::operator-= },
        {"*", &Place::operator*= },
         {"/", &Place::operator/= },
          {"%", &Place::operator%= },
           {"&", &Place::operator&= },
            {"|", &Place::operator|= },
             {"^", &Place::operator^= }, {"<<", &Place::operator<<= }, {">>", &Place::operator>>= } };
  (place.*std::ranges::find(assignments, symbol, &Assignment::first)->second)(value);
}

} // namespace ravel::language
