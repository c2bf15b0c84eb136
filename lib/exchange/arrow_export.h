#pragma once

// `to_arrow`, but for copying to another layout or from a GPU, which this layer cannot do.

#include "lib/exchange/arrow_outgoing.h"

namespace ravel::detail {

struct Exported {
  ArrowField field;
  std::vector<Outgoing> chunks;
};

/// `arrange` gives a copy as a struct of arrays on the host.
Exported export_chunks(std::span<const Array> chunks, FunctionRef<Array(const Array &)> arrange);

} // namespace ravel::detail
