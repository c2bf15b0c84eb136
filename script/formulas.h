#pragma once

// A script has no arithmetic of its own. Each formula is a kernel of the values in it, so the builder gives its types
// and the host's folder, or compiled code, its value.

#include "kernels-ir/language/definitions.h"
#include "script/datum.h"

#include <ravel/kernel.h>
#include <ravel/lazy.h>

namespace ravel::script {

class Formulas {
public:
  using Operands = std::vector<const language::Expression *>;

  /// `operands` are the parts of `formula` whose `values` the script has computed. Nothing if it gives nothing.
  std::optional<Datum> evaluate(const language::Expression &formula, const Operands &operands,
                                const std::vector<Datum> &values, Device device);
  /// The same formula as a function of one item of each operand.
  Function of_items(const language::Expression &formula, const Operands &operands);
  /// An operator or a built-in function as such a function.
  Function of_items(const std::string &symbol);
  /// The function that `code` names or spells out. Its `operands` have the values `extras`.
  Function function(const language::Expression &code, const Operands &operands, std::vector<Lazy> extras);
  /// What later formulas are part of, and refer to. It drops the compiled ones.
  void reset(std::shared_ptr<const language::Script> script, std::shared_ptr<const language::Definitions> definitions,
             const Options &options);

  /// A scalar, by the rule for stores.
  Datum convert(const Datum &scalar, Scalar type);
  /// An operator of the language on two plain values, or + on two strings.
  Datum apply(const std::string &symbol, const Datum &a, const Datum &b);
  /// Some scalar of the type that the two meet in.
  Datum meet(const Datum &a, const Datum &b);

private:
  using Body = std::function<std::optional<Value>(Values)>;
  Kernel make(std::vector<std::string> parameters, Body body, Location where = {}) const;
  Body body_of(const language::Expression &formula, const Operands &operands) const;
  std::int64_t identity_of(const language::Expression &code, const Operands &operands);
  /// For what no text spells out.
  Datum run_helper(const std::string &name, const std::vector<Datum> &values, const Body &body);

  std::shared_ptr<const language::Script> script_;
  std::shared_ptr<const language::Definitions> definitions_;
  Options options_;
  std::map<std::pair<const language::Expression *, Operands>, Kernel> formulas_;
  std::map<std::pair<const language::Expression *, Operands>, std::int64_t> identities_;
  std::map<std::string, std::int64_t> operator_identities_;
  std::map<std::string, Kernel> helpers_;
};

/// A short form of an expression, for the paths in messages.
std::string spelling(const language::Expression &expression);

} // namespace ravel::script
