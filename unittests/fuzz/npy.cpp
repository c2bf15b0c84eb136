// Loads any bytes as a .npy file, and reads all of the result.

#include "lib/formats/npy.h"
#include "unittests/fuzz/fuzz.h"

#include <ravel/files.h>

#include <sys/mman.h>
#include <unistd.h>

using namespace ravel;

int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  const detail::Descriptor memory(memfd_create("fuzz", 0));
  fuzz::require(write(memory.get(), data, size) == static_cast<ssize_t>(size), "cannot write the input");
  const detail::InputFile file("/proc/self/fd/" + std::to_string(memory.get()));
  fuzz::accepts([&] { to_json(detail::read_npy(file, std::nullopt)); });
  fuzz::accepts([&] { to_json(detail::read_npy(file, Scalar::i16)); });
  fuzz::accepts([&] {
    to_json(detail::read_npy(file, Type::record({{"a", Type::option(Scalar::f32)}, {"s", Type::string()}})));
  });
  return 0;
}
