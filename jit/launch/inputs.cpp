#include "jit/launch/inputs.h"

namespace ravel::jit {

using namespace ir;

namespace {

std::int64_t read_input(const Input &input, const Data &data) {
  const std::int64_t object = data.root().origin;
  switch (input.source) {
  case Input::Source::extent:
    return data.extent(*input.path.node, {object, 0, input.offset}, static_cast<int>(input.value));
  case Input::Source::stored: return load_word(object + input.offset, input.type);
  case Input::Source::computed: return input.function(pointer_at(object + input.offset));
  case Input::Source::object: return object;
  case Input::Source::slot: break;
  }
  return data.slot(static_cast<int>(input.value));
}

} // namespace

void read_inputs(std::span<const Input> inputs, std::span<const Data> arguments, std::span<std::int64_t> words) {
  for (std::size_t i = 0; i < inputs.size(); ++i)
    words[i] = read_input(inputs[i], arguments[inputs[i].path.argument]);
}

} // namespace ravel::jit
