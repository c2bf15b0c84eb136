// Changes an entry of the disk cache in any way. Reading it must give nothing, unless it is what a store writes.

#include "jit/cache/cache_folder.h"
#include "unittests/fuzz/fuzz.h"

#include <fstream>
#include <sstream>

using namespace ravel;

namespace {

struct TemporaryCache {
  TemporaryCache() {
    fuzz::require(mkdtemp(path.data()) != nullptr, "cannot make a folder");
    setenv("RAVEL_CACHE_DIR", path.c_str(), 1);
    setenv("RAVEL_CACHE_SIZE", "1G", 1);
  }
  ~TemporaryCache() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "ravel-fuzz-XXXXXX";
};

} // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  static const TemporaryCache cache;
  const jit::CacheFolder folder;
  // This key never draws the lot to prune, so the entry stays the folder's only file.
  const jit::Digest key{255, 255};
  // The first line is what is stored. Each further one is a place, a length, and the bytes to put there.
  std::istringstream input{std::string(fuzz::as_text(data, size))};
  std::string contents;
  std::getline(input, contents);
  folder.store(key, contents);

  const std::filesystem::path file = *std::filesystem::directory_iterator(cache.path);
  const auto entry = [&] { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); };
  const std::string stored = entry();
  std::string changed = stored;
  std::size_t start = 0, length = 0;
  for (std::string bytes; std::getline(input >> start >> length, bytes);)
    changed.replace(std::min(start, changed.size()), length, bytes);
  std::ofstream(file) << changed;
  const std::optional<std::string> found = folder.find(key);
  fuzz::require(changed != stored || found == contents, "an intact entry was not taken");
  // A fuzzer does find right checksums, since it watches comparisons.
  if (found) {
    folder.store(key, *found);
    fuzz::require(entry() == changed, "a damaged entry was taken");
  }
  return 0;
}
