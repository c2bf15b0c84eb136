// An entry is its contents, then a checksum of its key and contents.
// Files are written by system calls, since LLVM's temporary files install signal handlers and its streams abort.

#include "jit/cache/cache_folder.h"

#include "lib/diagnostics.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/FileSystem.h>

#include <fmt/format.h>

#include <atomic>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ravel::jit {
namespace {

using detail::Descriptor;

constexpr std::uint64_t default_most_bytes = 128 << 20;
/// The least that a file takes on a disk.
constexpr std::uint64_t block_bytes = 4096;
/// On average, while entries as large as the whole limit are stored.
constexpr std::uint64_t prunings_per_turnover = 32;

/// Empty in a set-user-ID program too.
llvm::StringRef environment(const char *name) { return secure_getenv(name); }

/// Not once for each kernel.
void warn_unless_repeated(const std::string &message) {
  static std::atomic<std::size_t> latest = 0;
  if (const std::size_t hash = std::hash<std::string>()(message); latest.exchange(hash) != hash)
    detail::warn(message);
}

std::uint64_t size_limit() {
  const llvm::StringRef given = environment("RAVEL_CACHE_SIZE");
  if (given.empty())
    return default_most_bytes;
  const std::size_t unit = llvm::StringRef("KMG").find(llvm::toUpper(given.back()));
  const bool has_unit = unit != llvm::StringRef::npos;
  if (std::uint32_t count = 0;
      llvm::to_integer(given.drop_back(has_unit ? 1 : 0), count, 10) && (has_unit || count == 0))
    return has_unit ? std::uint64_t{count} << 10 * (unit + 1) : 0;
  warn_unless_repeated(fmt::format("the disk cache is off, since RAVEL_CACHE_SIZE is '{}' and not a size such as 500K, "
                                   "64M, 2G or 0",
                                   given.str()));
  return 0;
}

/// Empty if there is no home for it.
std::string folder_path() {
  if (const llvm::StringRef chosen = environment("RAVEL_CACHE_DIR"); !chosen.empty())
    return chosen.str();
  // The XDG specification has relative paths ignored.
  if (const llvm::StringRef caches = environment("XDG_CACHE_HOME"); caches.starts_with("/"))
    return caches.str() + "/ravel";
  const llvm::StringRef home = environment("HOME");
  return home.starts_with("/") ? home.str() + "/.cache/ravel" : "";
}

/// Whether nobody else can change it.
bool is_private(const struct stat &status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// LLVM prunes only files with this prefix, which keeps any others in the folder safe.
std::string file_name(const Digest &key) { return "llvmcache-" + llvm::toHex(key, true); }

std::string checksum(const Digest &key, std::string_view contents) {
  llvm::BLAKE3 hash;
  hash.update(key);
  hash.update(contents);
  return llvm::toStringRef(hash.final<sizeof(Digest)>()).str();
}

/// Writing past `ulimit -f` would end the process.
bool may_write(std::uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

} // namespace

CacheFolder::CacheFolder() : most_bytes_(size_limit()) {
  const std::string path = folder_path();
  if (most_bytes_ == 0 || path.empty())
    return;
  const auto open_folder = [&] { folder_.reset(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); };
  open_folder();
  if (!is_usable() && !llvm::sys::fs::create_directories(path, true, llvm::sys::fs::owner_all))
    open_folder();
  if (struct stat status{}; !is_usable() || (fstat(folder_.get(), &status) == 0 && is_private(status)))
    return;
  folder_.reset(-1);
  warn_unless_repeated(fmt::format("the disk cache is off, since another user owns or can write to {}; use chmod go-w, "
                                   "or name another folder in RAVEL_CACHE_DIR",
                                   path));
}

std::optional<std::string> CacheFolder::find(const Digest &key) const {
  // Opening a pipe of that name must not wait.
  const Descriptor file(openat(folder_.get(), file_name(key).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status))
    return std::nullopt;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size < sizeof(Digest) || size > most_bytes_)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (read(file.get(), bytes.data(), size) != status.st_size)
    return std::nullopt;
  const std::string stated = bytes.substr(size - sizeof(Digest));
  bytes.resize(size - sizeof(Digest));
  return checksum(key, bytes) == stated ? std::optional(std::move(bytes)) : std::nullopt;
}

void CacheFolder::store(const Digest &key, std::string_view contents) const {
  const std::string entry = std::string(contents) + checksum(key, contents);
  if (entry.size() > most_bytes_ / 2 || !may_write(entry.size()))
    return;
  // Nothing waits for the disk: what a crash leaves of an entry fails its checksum, and a stray draft is pruned.
  const std::string name = file_name(key);
  const std::string draft =
      fmt::format("{}.{}.{}", name, gettid(), std::chrono::system_clock::now().time_since_epoch().count());
  const Descriptor file(openat(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0)
    return;
  if (write(file.get(), entry.data(), entry.size()) != std::ssize(entry) ||
      renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()) != 0)
    unlinkat(folder_.get(), draft.c_str(), 0);

  // Listing the folder is slow, so the key draws lots for it. That needs no count that all processes would share.
  const std::uint64_t lot = llvm::support::endian::read64le(key.data()) % (most_bytes_ / prunings_per_turnover);
  if (lot < std::max<std::uint64_t>(entry.size(), block_bytes))
    prune();
}

void CacheFolder::prune() const {
  llvm::CachePruningPolicy policy;
  policy.Interval = policy.Expiration = std::chrono::seconds(0); // always, and by size alone
  // The last quarter is for what comes until the next pruning.
  policy.MaxSizeBytes = most_bytes_ / 4 * 3;
  policy.MaxSizeFiles = std::max<std::uint64_t>(policy.MaxSizeBytes / block_bytes, 1);
  // LLVM aborts if its path vanishes meanwhile, and this one outlasts the folder's name.
  llvm::pruneCache(fmt::format("/proc/self/fd/{}", folder_.get()), policy);
}

} // namespace ravel::jit
