#pragma once

// Putting a script's values into arrays.

#include "script/formulas.h"

namespace ravel::script {

/// The value as `type`, by the rule for stores. Its lists come as items, and share nothing with any array.
/// `path` names the target in messages.
Datum convert(Formulas &formulas, const Datum &value, Type type, const std::string &path);

/// The type that the items of a list literal have in common.
Type infer_element(Formulas &formulas, const Datum &items);

/// Throws unless each list of a converted value is as long as the one that it would be stored in.
void expect_lengths(const Element &target, const Datum &converted, const std::string &path);
void store(const Element &target, const Datum &converted);

/// A struct of arrays that holds a converted list or N-d array.
Array make_array(const Datum &converted);

/// A list literal of one item, which `convert` gives a type.
inline Datum only_item(Datum item) { return {.type = Type::list(Type::tuple({})), .parts = {std::move(item)}}; }

} // namespace ravel::script
