#include "lib/formats/file_io.h"

#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

namespace ravel::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno() {
  const int code = errno;
  const char *advice = "";
  if (code == ENOENT || code == ENOTDIR)
    advice = "check the path; a relative one starts at the working directory";
  else if (code == EACCES || code == EPERM)
    advice = "check the permissions of the file and of its folder";
  fail(Fault::file, std::generic_category().message(code), advice);
}

/// The result of a system call that is repeated while signals interrupt it.
template <class Call> auto checked(const Call &call) {
  for (;;) {
    if (const auto result = call(); result >= 0)
      return result;
    if (errno != EINTR)
      fail_with_errno();
  }
}

void expect_regular(const struct stat &status) {
  if (!S_ISREG(status.st_mode))
    fail(Fault::file, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file", "name a file");
}

/// Unlike `fs::canonical`, this follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40;
  for (int links = 0; links < max_links; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link)
      return path;
    path = path.parent_path() / next;
  }
  fail(Fault::file, "its symbolic links form a loop");
}

} // namespace

void Descriptor::reset(int number) {
  if (number_ >= 0)
    ::close(number_);
  number_ = number;
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer before it could be refused.
InputFile::InputFile(const std::string &path)
    : descriptor_(checked([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); })) {
  struct stat status{};
  checked([&] { return ::fstat(descriptor_.get(), &status); });
  expect_regular(status);
  size_ = status.st_size;
}

void InputFile::read(std::int64_t offset, void *to, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const std::int64_t count = checked(
        [&] { return ::pread(descriptor_.get(), static_cast<char *>(to) + done, bytes - done, offset + done); });
    if (count == 0)
      fail(Fault::file, fmt::format("it ended at byte {} while it was being read", offset + done),
           "wait until the program that writes it has finished");
    done += count;
  }
}

OutputFile::OutputFile(const std::string &path) : target_(follow_links(path)) {
  struct stat old{};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  if (replaces) {
    expect_regular(old);
    // A rename needs no permission on the file itself, so it would replace one that its owner has protected.
    checked([&] { return ::faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS); });
  }
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".ravel-{:08x}{:08x}.tmp", random(), random());
  descriptor_.reset(checked(
      [&] { return ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666); }));
  if (replaces) {
    // Not every user may give a file away, and not every file system has permissions.
    [[maybe_unused]] const int kept_owner = ::fchown(descriptor_.get(), old.st_uid, old.st_gid);
    ::fchmod(descriptor_.get(), old.st_mode & 07777);
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty())
    ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty())
    bytes.remove_prefix(checked([&] { return ::write(descriptor_.get(), bytes.data(), bytes.size()); }));
}

void OutputFile::commit() {
  // Otherwise a crash could leave the new name on contents that never reached the disk.
  checked([&] { return ::fsync(descriptor_.get()); });
  checked([&] { return ::rename(temporary_.c_str(), target_.c_str()); });
  temporary_.clear();
}

} // namespace ravel::detail
