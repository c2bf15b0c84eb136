#include "algorithms/pieces.h"

namespace ravel::algorithms {

Value count_pieces(const Operand &count, const Operand &length) { return (count + length - 1) / length; }

} // namespace ravel::algorithms
