#include "ptx/parser.h"

#include "error.h"
#include "instructions/decoder.h"
#include "ptx/kernel_builder.h"
#include "ptx/syntax.h"
#include "ptx/versions.h"

#include <bit>
#include <charconv>
#include <cstring>

namespace ptxsim {
namespace {

constexpr std::size_t max_static_shared_bytes = 49152;
constexpr std::size_t max_constant_bytes = 65536;
constexpr std::size_t max_local_bytes = 512 << 10;
constexpr std::size_t max_variable_bytes = 1 << 30;

void check_size(std::string_view what, std::size_t size, std::size_t limit) {
  if (size > limit)
    reject("{} bytes of {}, where the limit is {}", size, what, limit);
}

class Parser {
public:
  Parser(std::string_view text, const LoadTarget &target) : lexer_(text), target_(target) {}

  Program parse() {
    try {
      parse_version();
      parse_target();
      while (!lexer_.peek().empty())
        parse_top_level();
    } catch (const Error &error) {
      fail(error.code, "PTX line {}: {}", lexer_.line(), error.what());
    }
    return std::move(program_);
  }

private:
  struct Declaration {
    std::string_view name;
    Type element;
    Variable variable;
  };

  void parse_version() {
    lexer_.expect(".version");
    const std::string_view text = lexer_.take();
    if (text.size() != 3 || text[1] != '.')
      reject("'{}' is not a PTX version", text);
    version_ = 10 * (text[0] - '0') + (text[2] - '0');
    if (version_ > newest_ptx_of_driver(target_.driver_version))
      fail(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "PTX {} is too new for driver {}", text, target_.driver_version);
  }

  void parse_target() {
    lexer_.expect(".target");
    const std::string_view name = lexer_.take();
    int &sm = program_.target_sm;
    if (name.starts_with("sm_"))
      std::from_chars(name.data() + 3, name.data() + name.size(), sm);
    const bool one_chip_only = name == fmt::format("sm_{}a", sm);
    const std::optional<int> oldest = oldest_ptx_of_sm(sm);
    if (!oldest || (!one_chip_only && name != fmt::format("sm_{}", sm)))
      reject("the target '{}' is not implemented", name);
    if (version_ < *oldest)
      reject("{} needs PTX {}.{}", name, *oldest / 10, *oldest % 10);
    if (sm > target_.sm || (one_chip_only && sm != target_.sm))
      reject("code for {} cannot run on sm_{}", name, target_.sm);
    if (lexer_.accept(","))
      reject("the target option '{}' is not implemented", lexer_.take());
    lexer_.expect(".address_size");
    lexer_.expect("64");
  }

  void parse_top_level() {
    if (skip_annotation() || lexer_.accept(".visible") || lexer_.accept(".weak"))
      return;
    const bool is_extern = lexer_.accept(".extern");
    const std::string_view directive = lexer_.take();
    if (directive == ".entry" && !is_extern)
      parse_kernel();
    else if (directive == ".shared" || (!is_extern && (directive == ".global" || directive == ".const")))
      parse_module_variable(*space_named(directive.substr(1)), is_extern);
    else
      reject("'{}{}' is not implemented", is_extern ? ".extern " : "", directive);
  }

  /// Passes over line information and hints, which do not change what a kernel does.
  bool skip_annotation() {
    if (lexer_.accept(".file") || lexer_.accept(".loc"))
      lexer_.skip_line();
    else if (lexer_.accept(".pragma"))
      skip_through(";");
    else if (lexer_.accept(".section"))
      skip_through("}");
    else
      return false;
    return true;
  }

  void skip_through(std::string_view token) {
    while (lexer_.take() != token) {
    }
  }

  Type parse_type() {
    const std::string_view name = lexer_.take();
    const std::optional<Type> type = type_named(name.substr(1));
    if (!type)
      reject("the type '{}' is not implemented", name);
    return *type;
  }

  std::size_t parse_alignment() {
    const std::size_t alignment = lexer_.accept(".align") ? parse_integer(lexer_) : 1;
    if (!std::has_single_bit(alignment))
      reject("the alignment {} is not a power of two", alignment);
    return alignment;
  }

  Declaration parse_declaration(Space space) {
    Variable variable;
    variable.space = space;
    variable.alignment = parse_alignment();
    const Type element = parse_type();
    variable.size = element.bits / 8;
    variable.alignment = std::max(variable.alignment, variable.size);
    if (lexer_.accept(".ptr")) { // What follows describes the memory pointed to, not the parameter.
      lexer_.accept(".global");
      parse_alignment();
    }
    const std::string_view name = parse_identifier(lexer_);
    while (lexer_.accept("[")) {
      const std::size_t count = lexer_.peek() == "]" ? 0 : parse_integer(lexer_);
      variable.size *= std::min(count, max_variable_bytes + 1);
      check_size("one variable", variable.size, max_variable_bytes);
      lexer_.expect("]");
    }
    return {name, element, variable};
  }

  std::vector<std::uint8_t> parse_contents(const Declaration &declaration) {
    std::vector<std::uint8_t> bytes(declaration.variable.size);
    if (!lexer_.accept("="))
      return bytes;
    const Operand initializer = parse_operand(lexer_);
    const std::span values = initializer.items.empty() ? std::span(&initializer, 1) : std::span(initializer.items);
    const std::size_t width = declaration.element.bits / 8;
    check_size("initial values", values.size() * width, bytes.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t bits = values[i].literal_as(declaration.element);
      std::memcpy(&bytes[i * width], &bits, width);
    }
    return bytes;
  }

  void parse_module_variable(Space space, bool is_extern) {
    Declaration declaration = parse_declaration(space);
    Variable &variable = declaration.variable;
    variable.dynamic = is_extern;
    if (space == Space::global) {
      variable.address = target_.place_global(parse_contents(declaration));
    } else if (space == Space::constant) {
      const std::vector<std::uint8_t> contents = parse_contents(declaration);
      std::size_t used = program_.constants.size();
      variable.address = place_after(used, variable);
      check_size("constants", used, max_constant_bytes);
      program_.constants.resize(*variable.address);
      program_.constants.insert(program_.constants.end(), contents.begin(), contents.end());
    }
    lexer_.expect(";");
    if (!variables_.emplace(declaration.name, variable).second)
      reject("'{}' is declared twice", declaration.name);
  }

  void parse_kernel() {
    const auto [entry, is_new] = program_.kernels.try_emplace(std::string(parse_identifier(lexer_)));
    if (!is_new)
      reject("'{}' is declared twice", entry->first);
    Kernel &kernel = entry->second;
    kernel.name = entry->first;
    KernelBuilder builder(kernel, variables_);
    parse_parameters(builder);
    check_size("parameters", kernel.parameter_bytes, version_ >= 81 ? 32764 : 4352);
    parse_launch_bounds(kernel);
    parse_scope(builder);
    decode_statement(builder, "ret", std::nullopt); // Running off the end of a kernel returns.
    builder.finish();
    check_size("static shared memory", kernel.static_shared_bytes, max_static_shared_bytes);
    check_size("local memory", kernel.local_bytes, max_local_bytes);
  }

  void parse_parameters(KernelBuilder &builder) {
    lexer_.expect("(");
    if (lexer_.accept(")"))
      return;
    do {
      lexer_.expect(".param");
      parse_kernel_variable(builder, Space::parameter);
    } while (lexer_.accept(","));
    lexer_.expect(")");
  }

  void parse_kernel_variable(KernelBuilder &builder, Space space) {
    const Declaration declaration = parse_declaration(space);
    builder.declare_variable(declaration.name, declaration.variable);
  }

  Dim3 parse_extents() {
    Dim3 extents;
    extents.x = parse_integer(lexer_);
    extents.y = lexer_.accept(",") ? parse_integer(lexer_) : 1;
    extents.z = lexer_.accept(",") ? parse_integer(lexer_) : 1;
    return extents;
  }

  /// Reads up to and including the brace that opens the body.
  void parse_launch_bounds(Kernel &kernel) {
    while (!lexer_.accept("{")) {
      const std::string_view directive = lexer_.take();
      if (directive == ".maxntid")
        kernel.max_block = parse_extents();
      else if (directive == ".reqntid")
        kernel.required_block = parse_extents();
      else if (directive == ".minnctapersm" || directive == ".maxnreg")
        parse_integer(lexer_);
      else
        reject("'{}' is not implemented", directive);
    }
    if (kernel.max_block && kernel.required_block)
      reject(".maxntid and .reqntid cannot be used together");
  }

  void parse_scope(KernelBuilder &builder) {
    builder.open_scope();
    while (!lexer_.accept("}")) {
      if (lexer_.accept("{")) {
        parse_scope(builder);
      } else if (lexer_.accept(".reg")) {
        parse_registers(builder);
      } else if (lexer_.peek() == ".shared" || lexer_.peek() == ".local") {
        parse_kernel_variable(builder, *space_named(lexer_.take().substr(1)));
        lexer_.expect(";");
      } else if (!skip_annotation()) {
        parse_label_or_instruction(builder);
      }
    }
    builder.close_scope();
  }

  void parse_registers(KernelBuilder &builder) {
    const Type type = parse_type();
    do {
      const std::string_view name = parse_identifier(lexer_);
      std::optional<std::uint64_t> count;
      if (lexer_.accept("<")) {
        count = parse_integer(lexer_);
        lexer_.expect(">");
      }
      builder.declare_register(name, type.bits, count);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void parse_label(KernelBuilder &builder, std::string_view name) {
    if (!lexer_.accept(".branchtargets"))
      return builder.declare_label(name);
    std::vector<std::string_view> labels;
    do
      labels.push_back(parse_identifier(lexer_));
    while (lexer_.accept(","));
    lexer_.expect(";");
    builder.declare_branch_table(name, std::move(labels));
  }

  void parse_label_or_instruction(KernelBuilder &builder) {
    std::optional<Operand> guard;
    if (lexer_.accept("@"))
      guard = parse_operand(lexer_);
    const std::string_view word = lexer_.take();
    if (word.starts_with('.'))
      reject("'{}' is not implemented inside a kernel", word);
    if (!guard && lexer_.accept(":"))
      return parse_label(builder, word);
    std::vector<Operand> operands;
    if (!lexer_.accept(";")) {
      do
        operands.push_back(parse_operand(lexer_));
      while (lexer_.accept(","));
      lexer_.expect(";");
    }
    decode_statement(builder, word, std::move(guard), std::move(operands));
  }

  void decode_statement(KernelBuilder &builder, std::string_view mnemonic, std::optional<Operand> guard,
                        std::vector<Operand> operands = {}) {
    decode({mnemonic, std::move(guard), std::move(operands), lexer_.line()}, builder,
           {program_.target_sm, target_.strict_rounding});
  }

  Lexer lexer_;
  const LoadTarget &target_;
  Program program_;
  Variables variables_;
  int version_ = 0;
};

} // namespace

Program parse_program(std::string_view text, const LoadTarget &target) { return Parser(text, target).parse(); }

} // namespace ptxsim
