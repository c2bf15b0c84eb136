#include "jit/launch/differences.h"

#include <ravel/kernel.h>

namespace ravel {

std::string Specialization::explain() const {
  const jit::Program &program = *decisions_->variant->program;
  std::string text = program.function.name + " for " + jit::target_text(program.target) + "\n";
  for (const auto &[leaf, use] : decisions_->analysis->usage.leaves)
    text += "  " + program.function.text_of(leaf) + (use.written ? " written\n" : " read\n");
  return text;
}

} // namespace ravel
