#include "jit/launch/inputs.h"

namespace ravel::jit {

using namespace ir;

namespace {

/// Unless the target knows a better one.
constexpr std::int64_t usual_block_size = 256;

std::int64_t read_input(const Input &input, const Data &data) {
  const std::int64_t object = data.root().origin;
  switch (input.source) {
  case Input::Source::extent:
    return data.extent(*input.path.node, {object, 0, input.offset}, static_cast<int>(input.value));
  case Input::Source::stored: return load_word(object + input.offset, input.type);
  case Input::Source::computed: return input.function(pointer_at(object + input.offset));
  case Input::Source::object: return object;
  default: return data.slot(static_cast<int>(input.value));
  }
}

} // namespace

void read_inputs(std::span<const Input> inputs, std::span<const Data> arguments, std::span<std::int64_t> words) {
  for (std::size_t i = 0; i < inputs.size(); ++i)
    words[i] = inputs[i].path.node ? read_input(inputs[i], arguments[inputs[i].path.argument])
               : inputs[i].source == Input::Source::block_size ? usual_block_size
                                                               : 0;
}

} // namespace ravel::jit
