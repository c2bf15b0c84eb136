#include "unittests/tools/sandbox.h"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include <sys/wait.h>
#include <unistd.h>

namespace ravel::test {

namespace fs = std::filesystem;

Sandbox::Sandbox() {
  std::string name = fs::temp_directory_path() / "ravel-command-XXXXXX";
  if (!mkdtemp(name.data()))
    throw std::system_error(errno, std::generic_category(), name);
  folder_ = name;
}

Sandbox::~Sandbox() { fs::remove_all(folder_); }

Sandbox::Outcome Sandbox::run(const std::string &command) const {
  const pid_t shell = fork();
  if (shell < 0)
    throw std::system_error(errno, std::generic_category(), "fork");
  if (shell == 0)
    become("exec </dev/null >.out 2>.err; " + command);
  const int status = wait_for_status(shell);
  return {status, read(".out"), read(".err")};
}

void Sandbox::become(const std::string &command) const {
  const std::string path = fs::read_symlink("/proc/self/exe").parent_path().string() + ":/usr/bin:/bin";
  fs::current_path(folder_);
  setenv("PATH", path.c_str(), 1);
  setenv("HOME", folder_.c_str(), 1);
  setenv("TERM", "xterm", 1);
  setenv("LC_ALL", "C", 1);
  setenv("RAVEL_CUDA_DRIVER", "/no/driver", 1);
  for (const char *name : {"NO_COLOR", "XDG_STATE_HOME", "XDG_CACHE_HOME", "RAVEL_CACHE_DIR", "RAVEL_CACHE_SIZE"})
    unsetenv(name);
  // It is ignored if the tests run as a background job.
  std::signal(SIGINT, SIG_DFL);
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  std::abort();
}

void Sandbox::write(const std::string &name, const std::string &text) const { std::ofstream(folder_ / name) << text; }

std::string Sandbox::read(const std::string &name) const {
  std::ifstream file(folder_ / name);
  return {std::istreambuf_iterator<char>(file), {}};
}

int wait_for_status(int process) {
  int status = 0;
  if (waitpid(process, &status, 0) < 0)
    throw std::system_error(errno, std::generic_category(), "waitpid");
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace ravel::test
