#pragma once

// The state of the builder while one kernel body runs.

#include "kernels-ir/ir/emitter.h"

#include <ravel/kernel.h>

#include <map>
#include <set>

namespace ravel::ir {

/// What a `Value`, `Place` or `Var` stands for.
struct Term {
  enum class Form : std::uint8_t {
    scalar,    ///< the value of `op`
    aggregate, ///< a record, tuple or fixed array of `parts`; `op` is the reference that it is a snapshot of, if any
    reference, ///< the data that `op` refers to; `indices` are those already given to an N-d array
    variable,  ///< the scalar variable `op`
    choice,    ///< the one of `parts`, all variables, that the index `op` selects
  };
  Form form;
  Type type;
  Id op = no_op;
  std::vector<Term> parts{};
  std::vector<Id> indices{};
  /// A literal, computed in 64 bits until it meets a type. `type` is what it becomes if it never does.
  bool weak = false;
  bool unique = false;
};

/// A loop or combiner around the code being traced.
struct Enclosing {
  struct Clause {
    Id reduction;
    Term variable;
    std::optional<Term> own; ///< this iteration's copy, if the combiner has an identity
  };
  Code code;
  int depth = 0; ///< of its body
  std::vector<Clause> clauses{};
  std::map<Id, Id> stand_ins{}; ///< for the variables being reduced; `no_op` where only `accumulate` may touch them
};

struct Grid;

class Trace {
public:
  Trace(Header header, const Options &options);
  ~Trace();
  Trace(const Trace &) = delete;
  Trace &operator=(const Trace &) = delete;

  /// The trace on this thread, told where the next operations come from. Every call of the builder starts here, so
  /// this is also where a body that never ends is stopped.
  static Trace &at(Location where);

  const Term &term(const Traced &handle) const;
  Handle handle(Term term);
  Value value(Term term) { return Value(handle(std::move(term))); }

  /// Like the emitter's, but operands from blocks that have ended are the user's fault.
  Id emit(Op op);
  Id use(Id id) const;
  Emitter::Draft block(Code owner, Statements fill);
  /// A block that is the body of a loop or a combiner.
  Emitter::Draft body_of(Enclosing inner, Statements fill);

  /// One that does not count toward the limit on nesting, since most leave no block behind.
  Emitter::Draft function_body(Statements fill);

  /// Advice in the words of the front end that is being traced.
  const char *either(const char *in_cpp, const char *in_language) const {
    return out.where.origin ? in_language : in_cpp;
  }
  [[noreturn]] void fail(Fault fault, std::string reason, std::string advice = {}) const;
  /// A diagnostic about some of an argument's data, at the current line.
  Diagnostic about(const Path &path, Diagnostic diagnostic) const;
  /// Empty unless the term is a reference or a snapshot of one.
  Path path_of(const Term &term) const { return term.op == no_op ? Path{} : out[term.op].path; }
  /// Records the use of an opaque leaf. Tracing goes on, so that all of them are reported at once.
  void note_opaque(const Term &leaf, const char *use);

  Emitter out;
  const Options options;
  std::vector<Enclosing> enclosing;
  Grid *grid = nullptr; ///< null outside an explicit grid
  std::vector<Diagnostic> opaque_uses;
  std::vector<Argument> arguments;

private:
  void check_progress();

  Trace *outer_;
  std::uint32_t serial_;
  std::deque<Term> terms_;
  std::set<Path> noted_;
  const char *stack_top_;
  int function_depth_ = 0;
};

/// Runs a body on arguments of these types and layouts. It throws for any fault in the kernel.
Function trace_kernel(const std::string &name, const std::vector<std::string> &parameters, const KernelBody &body,
                      std::span<const Argument> arguments, const Options &options);

} // namespace ravel::ir
