#include "lib/exchange/arrow_export.h"

namespace ravel {

using namespace detail;

namespace {

Exported exported(std::span<const Array> chunks) {
  return export_chunks(chunks, [](const Array &part) { return to(cpu(), part, Layout::soa()); });
}

} // namespace

void to_arrow(const Array &array, ArrowSchema &schema, ArrowArray &out) {
  Exported made = exported({&array, 1});
  Held<ArrowSchema> type;
  hand_over(made.field, type.value);
  hand_over(std::move(made.chunks.front()), out);
  schema = type.take();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a caller who moves them in holds no more than the stream does
void to_arrow(std::vector<Array> chunks, ArrowArrayStream &out) {
  Exported made = exported(chunks);
  hand_over(std::move(made.field), std::move(made.chunks), out);
}

} // namespace ravel
