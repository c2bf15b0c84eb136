#pragma once

// Walks a script's tree. The comments among the members say which file has each part.

#include "script/stores.h"

#include <ravel/session.h>

#include <variant>

namespace ravel::script {

using language::Expression;
using language::Position;
using language::Statement;

class Interpreter {
public:
  explicit Interpreter(SessionOptions options);

  void run(const std::shared_ptr<const language::Script> &script);
  void run_file(const std::string &path);
  bool has_quit() const { return has_quit_; }
  Session::Completions complete(std::string_view text) const;

private:
  enum class Flow : std::uint8_t { goes_on, breaks, continues, quits };

  struct Variable {
    std::shared_ptr<Datum> value;
    bool is_mutable;
  };
  using Variables = std::map<std::string, Variable, std::less<>>;

  /// What an expression names: a value, a part of a variable, or an element of an array that has not been read.
  struct Reference {
    std::shared_ptr<Datum> datum{};
    std::optional<Element> element{};
    bool is_mutable = false;

    Type type() const { return element ? element->node->type : datum->type; }
    Datum get() const { return element ? read(*element) : *datum; }
  };

  /// An assignment that has been checked and cannot fail any more.
  struct Store {
    Reference target;
    Datum value;
  };

  /// A value, or an expression of whole arrays that has not been computed.
  using Deferred = std::variant<Datum, Lazy>;

  struct KernelCall {
    Kernel kernel;
    std::vector<Array> values;

    std::vector<Argument> arguments() { return std::vector<Argument>(values.begin(), values.end()); }
  };

  /// Adds one to a count for as long as it lives.
  class Counted {
  public:
    explicit Counted(int &count) : count_(++count) {}
    ~Counted() { --count_; }
    Counted(const Counted &) = delete;
    Counted &operator=(const Counted &) = delete;

  private:
    int &count_;
  };

  static constexpr std::size_t any_number = 1 << 16;

  struct LibraryFunction {
    std::string_view name;
    std::size_t fewest;
    std::size_t most;
    std::optional<Datum> (*apply)(Interpreter &, std::span<const Expression>);
  };

  Location locate(Position at) const { return script_->source.locate(at); }
  template <class Action> decltype(auto) at(Position position, const Action &action) const {
    return language::located_at(locate(position), action);
  }
  void write(std::string text) const;
  void show(const Datum &value) const;
  void report_progress(std::size_t done, std::size_t total, std::string_view label) const;
  Options kernel_options() const {
    return {.interrupt = options_.interrupt, .print = [this](const std::string &line) { write(line); }};
  }
  /// The arrays in variables move to it.
  void choose_device(const std::string &name);
  Device device();
  /// Waits for the GPU, and throws if a launch failed there. Only inside a loop does a script run ahead of it.
  void finish_launches() const;

  // statements.cpp
  Flow execute(std::span<const Statement> statements);
  Flow execute(const Statement &statement);
  Flow carry_out(const Statement &statement);
  /// Runs `body` with a new scope of variables.
  Flow scoped(FunctionRef<Flow()> body);
  /// It shows its value, unless it stands in a loop.
  Flow bare_expression(const Expression &expression);
  Flow branch(const Expression &conditional);
  Flow loop(const Statement &loop);
  void define(const Statement &definition);
  void declare(const Expression &pattern, Datum value, bool is_mutable);
  void prepare_stores(const Statement &assignment, const Expression &target, const Datum &value,
                      std::vector<Store> &stores);
  Store prepare_store(const Reference &target, const Datum &value, const std::string &path);
  /// Converts a value for a variable of that type, whose lists are arrays.
  Datum held_as(const Datum &value, Type type, const std::string &path);

  // expressions.cpp
  const Variable *find_variable(std::string_view name) const;
  std::optional<Datum> evaluate_any(const Expression &expression);
  Datum evaluate(const Expression &expression);
  /// Leaves list literals as their items, since the place that they go to has yet to give them a type.
  Datum literal(const Expression &expression);
  bool condition(const Expression &expression);
  std::int64_t whole_number(const Expression &expression);
  Type type_of(const Expression &expression);
  /// The type that an expression names, or else the type of its value.
  Type type_in(const Expression &expression);
  Datum block_value(const language::Statements &block, Position position);
  Reference refer(const Expression &expression);
  Reference field_of(const Reference &whole, const std::string &name);
  Reference index_into(Reference whole, std::span<const Expression> indices);
  Array slice_of(const Array &array, int axis, const Expression &range);
  Reference item_at(const Reference &whole, std::int64_t index);
  std::optional<Datum> call(const Expression &call);
  std::optional<Datum> formula(const Expression &expression);
  std::optional<Datum> compute(const Expression &expression, const std::vector<const Expression *> &operands,
                               const std::vector<Datum> &values);
  void find_operands(const Expression &expression, bool in_lambda, std::vector<const Expression *> &operands) const;
  const language::Definition *find_callee(const Expression &call) const;
  KernelCall prepare_call(const Expression &call);
  /// Adds the place of a kernel's call to its errors.
  void from_call(const Expression &call, FunctionRef<void()> action) const;

  // whole_arrays.cpp
  /// An operator, a math function or a cast.
  bool is_arithmetic(const Expression &expression) const;
  bool may_involve_arrays(const Expression &expression) const;
  bool may_go_by_item(const Expression &e) const { return is_arithmetic(e) && may_involve_arrays(e); }
  /// What the arithmetic in an expression is done on, but for literals.
  void find_terms(const Expression &expression, std::vector<const Expression *> &terms) const;
  Deferred defer(const Expression &expression);
  Lazy mapping(std::span<const Expression> arguments, bool to_innermost);
  Lazy as_lazy(const Deferred &value);
  static Datum as_datum(const Deferred &value);
  Lazy lazy_at(const Expression &expression) { return as_lazy(defer(expression)); }
  /// The script's variables in it become its extra arguments.
  Function function_at(const Expression &expression);
  /// An operator on two values, either of which may be an array.
  Datum combine(const std::string &symbol, const Datum &a, const Datum &b);

  // algorithm_functions.cpp
  static std::span<const LibraryFunction> algorithm_functions();
  bool names_axes(const Expression &expression) const;

  // library.cpp
  static std::span<const LibraryFunction> library();
  static std::span<const LibraryFunction> basic_functions();
  const LibraryFunction *find_library_function(const Expression &call) const;

  // array_functions.cpp
  static std::span<const LibraryFunction> array_functions();
  Array array_at(const Expression &expression);
  /// A new array that was made on the host, where the script's arrays live.
  Array on_device(const Array &on_host);

  // commands.cpp
  Flow command(const Statement &command);
  void inspect(const Statement &command);
  std::string listing() const;

  SessionOptions options_;
  std::optional<Device> device_; ///< not chosen until it is needed
  std::shared_ptr<const language::Script> script_;
  std::shared_ptr<const language::Definitions> definitions_ = std::make_shared<language::Definitions>();
  std::vector<Variables> scopes_{1};
  std::map<std::string, Kernel> kernels_; ///< those called since the last definition
  Formulas formulas_;
  int files_open_ = 0;
  int loops_open_ = 0;
  bool has_quit_ = false;
};

} // namespace ravel::script
