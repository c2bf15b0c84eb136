#include "jit/launch/inputs.h"

namespace ravel::jit {

using namespace ir;

namespace {

/// Unless the target knows a better one.
constexpr std::int64_t usual_block_size = 256;

/// Any but a slot, which is the commonest by far.
std::int64_t read_other(const Input &input, std::span<const Data> arguments) {
  if (!input.path.node)
    return input.source == Input::Source::block_size ? usual_block_size : 0;
  const Data &data = arguments[input.path.argument];
  const std::int64_t object = data.root().origin;
  switch (input.source) {
  case Input::Source::extent:
    return data.extent(*input.path.node, {object, 0, input.offset}, static_cast<int>(input.value));
  case Input::Source::stored: return load_word(object + input.offset, input.type);
  case Input::Source::computed: return input.function(pointer_at(object + input.offset));
  default: return object;
  }
}

} // namespace

[[gnu::flatten]] void read_inputs(std::span<const Input> inputs, std::span<const Data> arguments,
                                  std::span<std::int64_t> words) {
  auto word = words.begin();
  for (const Input &input : inputs)
    *word++ = input.source == Input::Source::slot ? arguments[input.path.argument].slot(static_cast<int>(input.value))
                                                  : read_other(input, arguments);
}

} // namespace ravel::jit
