#include "jit/launch/result.h"

#include "kernels-ir/builder/numbers.h"
#include "kernels-ir/ir/fold.h"
#include "lib/data.h"
#include "lib/diagnostics.h"
#include "lib/formats/json.h"
#include "lib/presence.h"

#include <ravel/result.h>

#include <fmt/format.h>

namespace ravel {

using namespace ir;
using jit::leaf_count;

std::int64_t jit::leaf_count(Type type) {
  if (type.kind() == Kind::fixed_array)
    return type.length() * leaf_count(type.element());
  std::int64_t count = type.kind() == Kind::scalar ? 1 : 0;
  for (const Field &field : type.fields())
    count += leaf_count(field.type);
  return count;
}

namespace {

/// Some leaves of a result.
struct Part {
  Type type;
  std::span<const std::int64_t> leaves;

  Part at(std::int64_t position) const {
    const bool is_array = type.kind() == Kind::fixed_array;
    const Type inner = is_array ? type.element() : type.fields()[position].type;
    std::int64_t first = is_array ? position * leaf_count(inner) : 0;
    for (const Field &earlier : type.fields().first(is_array ? 0 : position))
      first += leaf_count(earlier.type);
    return {inner, leaves.subspan(first, leaf_count(inner))};
  }

  Part field(std::string_view name) const {
    const int position = type.find_field(name);
    if (position < 0)
      throw Error(unknown_field(type, name));
    return at(position);
  }
};

void store_part(const Part &from, const Data &data, const LayoutNode &to, const HostCursor &at) {
  if (is_option(to.type) && (to.engage || !to.fixed_presence)) {
    const bool present = !is_option(from.type) || from.leaves.front() != 0;
    set_presence(data, to, at, present);
    if (present)
      store_part(is_option(from.type) ? from.at(1) : from, data, to.payload(), at);
    return;
  }
  if (to.type.is_complex() && from.type.kind() == Kind::scalar) {
    const std::int64_t zero = 0;
    store_part(from, data, to.children[0], at);
    return store_part({from.type, {&zero, 1}}, data, to.children[1], at);
  }
  const bool are_scalars = from.type.kind() == Kind::scalar && to.type.kind() == Kind::scalar;
  if (are_scalars ? !widens(from.type.scalar(), to.type.scalar()) : !have_same_parts(from.type, to.type))
    throw Error({.fault = Fault::type,
                 .reason = fmt::format("is {}, which cannot be stored in {}", from.type.text(), to.type.text()),
                 .advice = "ask for a type that holds it, or cast it in the kernel",
                 .path = "result" + to.path});
  if (are_scalars)
    return store_word(data.locate(to.site, at), to.type.scalar(),
                      fold(Code::cast, to.type.scalar(), from.type.scalar(), from.leaves));
  for (std::int64_t k = 0; k < part_count(to.type); ++k) {
    const Part part = to.type.kind() == Kind::record ? from.field(to.type.fields()[k].name) : from.at(k);
    if (to.type.kind() == Kind::fixed_array)
      store_part(part, data, to.element(), data.element(to, at, {&k, 1}));
    else
      store_part(part, data, to.children[k], at);
  }
}

} // namespace

std::string jit::json_of(Type type, std::span<const std::int64_t> leaves) {
  const Array one = zeros(cpu(), type, {1}, Layout::aos());
  const Data data(one.data());
  store_part({type, leaves}, data, data.layout().element(), data.first(data.layout(), data.root()));
  const std::string list = json_text(data);
  return list.substr(1, list.size() - 2);
}

Type Result::type() const {
  if (!type_)
    fail(Fault::type, "the kernel returned nothing", "return a value from its body");
  return *type_;
}

Result Result::operator[](std::string_view field) const {
  const Part part = Part{type(), leaves_}.field(field);
  return {part.type, {part.leaves.begin(), part.leaves.end()}};
}

void Result::store(const Argument &into) const {
  const Data data(into);
  store_part({type(), leaves_}, data, data.layout(), data.root());
}

} // namespace ravel
