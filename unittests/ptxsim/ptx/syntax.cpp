#include "ptx/syntax.h"

#include "error.h"

#include <bit>
#include <charconv>

namespace ptxsim {
namespace {

bool starts_number(std::string_view token) {
  return token == "-" || (!token.empty() && token.front() >= '0' && token.front() <= '9');
}

std::uint64_t digits_value(std::string_view digits, int base) {
  std::uint64_t value = 0;
  const char *last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(std::to_address(digits.begin()), last, value, base);
  if (error != std::errc{} || end != last)
    reject("'{}' is not a number in base {}", digits, base);
  return value;
}

void parse_literal(Lexer &lexer, Operand &operand) {
  const std::string_view token = lexer.peek();
  const bool is_f32 = token.starts_with("0f") || token.starts_with("0F");
  if (is_f32 || token.starts_with("0d") || token.starts_with("0D")) {
    operand.kind = is_f32 ? Operand::Kind::f32 : Operand::Kind::f64;
    operand.value = digits_value(lexer.take().substr(2), 16);
  } else {
    operand.kind = Operand::Kind::integer;
    operand.value = parse_integer(lexer);
  }
}

} // namespace

std::optional<Type> type_named(std::string_view name) {
  if (name == "pred")
    return type_of<bool>();
  if (name.empty() || std::string_view("busf").find(name.front()) == std::string_view::npos)
    return std::nullopt;
  static constexpr std::pair<std::string_view, int> widths[] = {{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}};
  for (const auto &[digits, bits] : widths)
    if (name.substr(1) == digits && (name.front() != 'f' || bits >= 32))
      return Type{name.front(), bits};
  return std::nullopt;
}

std::optional<Space> space_named(std::string_view name) {
  static constexpr std::pair<std::string_view, Space> spaces[] = {{"global", Space::global},
                                                                  {"shared", Space::shared},
                                                                  {"local", Space::local},
                                                                  {"const", Space::constant},
                                                                  {"param", Space::parameter}};
  for (const auto &[spelling, space] : spaces)
    if (name == spelling)
      return space;
  return std::nullopt;
}

std::uint64_t Operand::literal_as(Type type) const {
  if (kind == Kind::f64 && type == type_of<float>())
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(value)));
  const bool fits = kind == Kind::integer
                        ? type.kind != 'f'
                        : (kind == Kind::f32 && type.bits == 32) || (kind == Kind::f64 && type.bits == 64);
  if (!fits)
    reject("an operand is not of type .{}{}", type.kind, type.bits);
  return value;
}

std::uint64_t parse_integer(Lexer &lexer) {
  const bool negative = lexer.accept("-");
  std::string_view token = lexer.take();
  if (token.ends_with('U'))
    token.remove_suffix(1);
  const std::uint64_t value = token.starts_with("0x") || token.starts_with("0X")
                                  ? digits_value(token.substr(2), 16)
                                  : digits_value(token, token.starts_with('0') ? 8 : 10);
  return negative ? -value : value;
}

std::string_view parse_identifier(Lexer &lexer) {
  const std::string_view name = lexer.take();
  const char first = name.front();
  const bool starts_well = (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z') ||
                           ((first == '_' || first == '$' || first == '%') && name.size() > 1);
  if (!starts_well || name.find_first_of(".%", 1) != std::string_view::npos || name == "WARP_SZ")
    reject("'{}' is not a legal name", name);
  return name;
}

Operand parse_operand(Lexer &lexer) {
  Operand operand;
  if (lexer.accept("{")) {
    operand.kind = Operand::Kind::list;
    do
      operand.items.push_back(parse_operand(lexer));
    while (lexer.accept(","));
    lexer.expect("}");
  } else if (lexer.accept("[")) {
    operand.kind = Operand::Kind::address;
    if (!starts_number(lexer.peek()))
      operand.name = lexer.take();
    if (operand.name.empty() || lexer.accept("+"))
      operand.value = parse_integer(lexer);
    lexer.expect("]");
  } else if (starts_number(lexer.peek())) {
    parse_literal(lexer, operand);
  } else {
    operand.negated = lexer.accept("!");
    operand.name = lexer.take();
    if (lexer.accept("|"))
      operand.paired_name = lexer.take();
  }
  return operand;
}

} // namespace ptxsim
