#include "unittests/differential/generator/random_case.h"

#include "unittests/differential/generator/kernel_writer.h"

namespace ravel::differential {
namespace {

using Form = Storage::Form;

constexpr Platform platforms[] = {
    {"cpu"},
    {"avx512, always vectorized", Isa::avx512, Vectorize::always},
    {"avx2, always vectorized", Isa::avx2, Vectorize::always},
    {.name = "cuda", .is_gpu = true},
    {"sse, always vectorized", Isa::sse, Vectorize::always},
    {"cpu, never vectorized", Isa::native, Vectorize::never},
    {"avx2", Isa::avx2},
    {.name = "cuda, with host data", .is_gpu = true, .stages = true},
};

std::int64_t shrinkable(Dice dice, std::int64_t size) {
  while (size > 1 && !dice.keeps())
    size /= 2;
  for (int tries = 0; tries < 4; ++tries)
    size -= size > 1 && !dice.keeps() ? 1 : 0;
  return size;
}

/// Mostly a few vectors and a tail. Some hundreds reach aligned first steps, and several blocks of a GPU.
std::int64_t random_length(Dice dice, bool is_plain) {
  const int longest =
      dice.among({4, 9, 20, 40, 70, 70, 150, is_plain ? 300 : 20, is_plain && dice.one_in(2) ? 1500 : 200});
  return shrinkable(dice.branch(),
                    dice.one_in(8) ? dice.among({0, 1, 16, 32, 64, 128, 256}) : dice.between(longest / 3, longest));
}

Storage random_storage(Dice dice, Type type, bool may_be_packed) {
  if (type.is_plain())
    return {};
  Storage storage{Form::soa};
  if (dice.keeps())
    storage.form = dice.among({Form::soa, Form::aos, Form::aosoa, Form::mixed, Form::structs,
                               may_be_packed && dice.one_in(3) ? Form::packed_structs : Form::structs});
  storage.block = dice.among({2, 3, 4, 8, 16, 32});
  storage.has_32_bit_offsets = dice.one_in(3);
  if (dice.keeps() && dice.one_in(4)) {
    storage.skipped = dice.below(6);
    storage.step = type.element().is_plain() ? dice.among({1, 1, 2, 3, -1}) : 1;
    storage.is_transposed = type.rank() == 2 && dice.one_in(2);
  }
  return storage;
}

std::vector<Total> random_bins(Dice dice) {
  std::vector<Total> bins;
  for (const char *name : {"p", "q", "r"})
    bins.push_back(random_total(dice.branch(), name, false));
  return bins;
}

std::string layout_text(const Parameter &parameter) {
  const Storage &storage = parameter.storage;
  switch (storage.form) {
  case Form::soa: return "soa)";
  case Form::aos: return "aos)";
  case Form::aosoa: return fmt::format("aosoa({}))", storage.block);
  case Form::mixed: return "soa) # mixed";
  case Form::structs: return "aos) # C++ structs";
  default: return "aos) # packed C++ structs";
  }
}

std::string binding_text(const Parameter &parameter) {
  if (!parameter.same_as.empty())
    return parameter.same_as;
  const std::string data = text_of(parameter.type, parameter.datum);
  if (parameter.type.is_plain())
    return fmt::format("array({}, [{}])[0]", parameter.type.text(), data);
  const Storage &storage = parameter.storage;
  const std::string items =
      parameter.datum.parts.empty()
          ? fmt::format("zeros({}, {})", parameter.type.element().text(), fmt::join(parameter.datum.shape, ", "))
          : fmt::format("array({}, {})", parameter.type.element().text(), data);
  std::string text = fmt::format("relayout({}, {}", items, layout_text(parameter));
  if (storage.skipped > 0 || storage.step != 1)
    text += fmt::format(" # a slice from {} by {}", storage.skipped, storage.step);
  if (storage.is_transposed)
    text += " # transposed";
  if (storage.has_32_bit_offsets && !parameter.type.element().is_plain())
    text += " # 32-bit offsets";
  return text;
}

} // namespace

Case random_case(std::uint64_t seed, Pruning &pruning) {
  Dice dice(seed, pruning);
  const Type source = random_type(dice.branch(), 3, false);
  const Type other = random_type(dice.branch(), 3, false);
  const Type cell = random_type(dice.branch(), dice.among({0, 0, 2}), true);
  const auto factor = [&] { return Type::nd_array(dice.one_in(2) ? cell : random_number(dice), 2); };
  const std::int64_t rows = shrinkable(dice.branch(), dice.below(14));
  const std::int64_t inner = shrinkable(dice.branch(), dice.below(dice.among({4, 12, 36})));
  const std::int64_t columns =
      shrinkable(dice.branch(), dice.below(dice.among({10, 40, 40, rows * inner < 20 ? 300 : 70})));
  const Interface interface{.source = Type::list(source),
                            .target = Type::list(dice.one_in(3) ? source : other),
                            .left = factor(),
                            .right = factor(),
                            .product = Type::nd_array(cell, 2),
                            .settings =
                                Type::record({{"p", random_scalar(dice)}, {"q", random_type(dice.branch(), 1, true)}}),
                            .bins = random_bins(dice.branch()),
                            .stride = dice.among({1, 1, 1, 2, 3}),
                            .offset = dice.among({0, 0, 1, 2}),
                            .has_whole_floats = dice.one_in(4),
                            .has_twin = dice.one_in(12),
                            .is_risky = dice.one_in(5),
                            .is_long = dice.one_in(10)};
  const std::int64_t length = random_length(dice.branch(), source.is_plain() && interface.target.element().is_plain());
  std::vector<Field> bin;
  bin.reserve(interface.bins.size());
  for (const Total &total : interface.bins)
    bin.push_back({total.name, total.type});

  Case test{.source = {},
            .parameters = {},
            .platform = platforms[seed % std::size(platforms)],
            .threads = dice.keeps() && dice.one_in(2) ? 0 : 1,
            .floats = dice.one_in(4) ? Floats::strict : Floats::contracted,
            .drops_bounds_checks = dice.keeps() && dice.one_in(6)};
  const KernelText kernel = write_kernel(dice.branch(), interface);
  const Dice lengths = dice.branch();
  std::vector<std::string> declared;
  const auto add = [&](const std::string &name, Type type, const std::vector<std::int64_t> &shape, bool is_whole) {
    const DataRule rule{dice.branch(), lengths, is_whole};
    const Dice placing = dice.branch();
    if (!mentions(kernel.body, name) && !(name == "dst" && mentions(kernel.body, "twin")))
      return;
    test.parameters.push_back(
        {name, type, random_datum(rule, type, shape), random_storage(placing, type, name == "src")});
    declared.push_back(name);
  };
  const std::int64_t reach = interface.stride * std::max<std::int64_t>(length - 1, 0) + interface.offset + 1;
  const auto at_risk = [&](std::int64_t extent) {
    return dice.one_in(6) && interface.is_risky && extent > 0 ? extent - 1 : extent;
  };
  add("src", interface.source, {at_risk(reach)}, interface.has_whole_floats);
  add("dst", interface.target, {length}, false);
  add("lhs", interface.left, {at_risk(rows), inner}, interface.has_whole_floats);
  add("rhs", interface.right, {inner, at_risk(columns)}, interface.has_whole_floats);
  add("out", interface.product, {rows, columns}, false);
  add("bins", Type::list(Type::record(bin)), {dice.among({1, 2, 7, 40, 256})}, true);
  add("settings", interface.settings, {}, false);
  if (mentions(kernel.body, "twin")) {
    test.parameters.push_back({.name = "twin", .type = interface.target, .same_as = "dst"});
    declared.emplace_back("twin");
  }
  test.parameters.push_back({"few", Scalar::i64, {static_cast<Bits>(dice.below(6))}});
  test.parameters.back().is_constant = dice.one_in(2);
  declared.emplace_back(test.parameters.back().is_constant ? "const few" : "few");
  test.source = kernel.functions + braced(fmt::format("kernel test({})", fmt::join(declared, ", ")), kernel.body);
  return test;
}

std::string script_of(const Case &test) {
  std::string script = test.source;
  script += fmt::format("# {}{}{}{}\n:device {}\n", test.platform.name, test.threads == 1 ? ", one thread" : "",
                        test.floats == Floats::strict ? ", strict floats" : "",
                        test.drops_bounds_checks ? ", no bounds checks unless one fails" : "",
                        test.platform.is_gpu ? "cuda" : "cpu");
  std::vector<std::string> names;
  for (const Parameter &parameter : test.parameters)
    script += fmt::format("let {} = {}\n", names.emplace_back(parameter.name), binding_text(parameter));
  return script + fmt::format("test({})\n", fmt::join(names, ", "));
}

} // namespace ravel::differential
