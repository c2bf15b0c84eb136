// A print appends to the launch's log, with an atomic and plain writes. jit/launch/print_log.cpp reads it.

#include "kernels-ir/builder/control.h"
#include "kernels-ir/builder/places.h"
#include "lib/diagnostics.h"

#include <ravel/print.h>

#include <fmt/format.h>

namespace ravel {

using namespace ir;

namespace {

Id as_word(Trace &t, Id value) {
  const Scalar type = t.out[value].type;
  const Scalar bits = size_of(type) == 2 ? Scalar::u16 : size_of(type) == 4 ? Scalar::u32 : Scalar::u64;
  return t.out.cast(Scalar::i64, is_float(type) ? t.emit({Code::bit_cast, bits, {value}}) : value);
}

} // namespace

void detail::print_line(std::vector<std::string> texts, const std::vector<Operand> &values, Location where) {
  Trace &t = Trace::at(where);
  if (std::ranges::count(t.enclosing, Code::reduction, &Enclosing::code) > 0)
    t.fail(Fault::scope, "a combiner cannot print", "it only computes a value from its two operands");
  Emitter &out = t.out;
  PrintedLine line{std::move(texts), {}};
  std::vector words{out.integer(std::ssize(out.function().printed))};
  for (const Operand &value : values) {
    const Term plain = harden(t, settle(t, t.term(value.value)), "printed by a kernel");
    line.types.push_back(plain.type);
    std::ranges::copy(leaves_of(plain), std::back_inserter(words));
  }
  out.function().printed.push_back(std::move(line));

  const Id log = out.input({.source = Input::Source::log, .path{}});
  const Id used = t.emit(
      {.code = Code::atomic, .operands = {log, out.integer(0), out.integer(std::ssize(words))}, .fetches = true});
  const auto append = [&] {
    const Id offset = out.apply(Code::mul, {used, out.integer(8)});
    std::int64_t position = 0;
    for (const Id word : words)
      t.emit({Code::write, Scalar::i64, {log, offset, as_word(t, word)}, 8 * ++position});
  };
  ir::branch(t, out.apply(Code::le, {used, out.integer(log_words - std::ssize(words))}), append, [] {});
}

void print(std::string_view format, const std::vector<Operand> &values, Location where) {
  std::vector<std::string> texts;
  for (std::size_t slot = 0; (slot = format.find("{}")) != std::string_view::npos; format.remove_prefix(slot + 2))
    texts.emplace_back(format.substr(0, slot));
  if (texts.size() != values.size())
    fail_at(where, Fault::argument_count,
            fmt::format("the text has {} for {}", counted(texts.size(), "{} slot"), counted(values.size(), "value")));
  texts.emplace_back(format);
  print_line(std::move(texts), values, where);
}

} // namespace ravel
