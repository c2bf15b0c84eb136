// Parses any text as a type. The text of the result must give that type again.

#include "unittests/fuzz/fuzz.h"

#include <ravel/language.h>

using namespace ravel;

int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  Type type = Scalar::boolean;
  if (fuzz::accepts([&] { type = parse_type(std::string(fuzz::as_text(data, size))); }))
    fuzz::require(parse_type(type.text()) == type, type.text() + " reads back as another type");
  return 0;
}
