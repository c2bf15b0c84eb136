// Parses any text, and compiles the kernel `k` if the text defines one. Nothing is run.

#include "unittests/fuzz/fuzz.h"

#include <ravel/language.h>
#include <ravel/ravel.h>
#include <ravel/session.h>

#include <random>
#include <regex>

// NOLINTBEGIN(*-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t *data, std::size_t size, std::size_t room);
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t *data, std::size_t size, std::size_t room, unsigned seed);
// NOLINTEND(*-identifier-naming)

namespace ravel::fuzz {
namespace {

/// A parameter's first letter chooses its argument: `a` is a list of f32, `b` another, `c` a list of i32, and so on.
Argument argument_for(const std::string &parameter) {
  static const std::int64_t number = 3;
  static std::vector<Array> arrays = [] {
    std::vector<Array> all;
    for (const char *element : {"f32", "f32", "i32", "u8", "f16", "list<f64>", "option<i64>", "complex<f32>",
                                "{x: f32, y: f64[2], hits: list<{q: i8}>, name: string}", "(bool, u64)"})
      all.push_back(zeros(cpu(), parse_type(element), {4}));
    all.push_back(zeros(cpu(), parse_type("{x: f32, y: f32}"), {4}, Layout::aos()));
    all.push_back(zeros(cpu(), Scalar::f64, {3, 3}));
    return all;
  }();
  const auto letter = static_cast<std::size_t>(parameter.front() - 'a');
  return letter < arrays.size() ? Argument(arrays[letter]) : Argument(number);
}

void compile(const std::string &text) {
  const Kernel kernel = Module(text).kernel("k", {.disk_cache = false});
  std::vector<Argument> arguments;
  for (const std::string &parameter : kernel.parameters())
    arguments.push_back(argument_for(parameter));
  const Target target = text.size() % 2 == 0 ? cpu().target() : Target::cuda(90);
  kernel.check(target, arguments);
  // Generating code takes much longer than all the rest.
  if (text.size() % 8 < 2)
    kernel.specialize_for(target, arguments).explain();
}

/// Most changes of bytes stop at the parser. This one changes a word or a line, and so mostly gets past it.
std::string mutate_words(std::string text, std::minstd_rand &random) {
  static const std::vector<std::string> names = Session({.device = "cpu"}).complete("").words;
  static const std::vector<std::string> forms{"0",
                                              "-1",
                                              "1.5",
                                              "64",
                                              "true",
                                              "null",
                                              "9223372036854775807",
                                              "@(#)",
                                              "@(#, $)",
                                              "#[$]",
                                              "#.x",
                                              "(#, $)",
                                              "[#, $]",
                                              "{x: #, y: $}",
                                              "-#",
                                              "!#",
                                              "(# + $)",
                                              "(# * $)",
                                              "(# / $)",
                                              "(# << $)",
                                              "(# < $)",
                                              "(# & $)",
                                              "(# && $)",
                                              "(|x| #)",
                                              "@(#, $, $)",
                                              "(if # { $ } else { $ })",
                                              "@",
                                              "$"};
  const auto pick = [&](const auto &choices) { return choices[random() % choices.size()]; };
  const auto matches = [&](const std::regex &pattern) {
    return std::vector<std::smatch>(std::sregex_iterator(text.begin(), text.end(), pattern), {});
  };
  static const std::regex word(R"(\w+)"), line(".+\n");
  const std::vector<std::smatch> words = matches(word), lines = matches(line);
  if (words.empty() || lines.empty())
    return text;
  if (random() % 4 == 0)
    return text.insert(pick(lines).position(), pick(lines).str());
  // In a form, # is the word that it replaces, $ any word of the text, and @ any built-in name.
  const std::smatch chosen = pick(words);
  std::string form;
  for (const char c : pick(forms))
    form += c == '#' ? chosen.str() : c == '$' ? pick(words).str() : c == '@' ? pick(names) : std::string(1, c);
  return text.replace(chosen.position(), chosen.length(), form);
}

} // namespace
} // namespace ravel::fuzz

std::size_t LLVMFuzzerCustomMutator(std::uint8_t *data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 3 == 0)
    return LLVMFuzzerMutate(data, size, room);
  return ravel::fuzz::mutate_words(std::string(ravel::fuzz::as_text(data, size)), random)
      .copy(reinterpret_cast<char *>(data), room);
}

int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  const std::string text(ravel::fuzz::as_text(data, size));
  if (!ravel::Session::is_incomplete(text))
    ravel::fuzz::accepts([&] { ravel::fuzz::compile(text); });
  return 0;
}
