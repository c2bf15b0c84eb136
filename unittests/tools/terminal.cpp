#include "unittests/tools/terminal.h"

#include <csignal>
#include <system_error>
#include <utility>

#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ravel::test {
namespace {

constexpr unsigned short rows = 24;
/// For all of a test's waits together. Only a test that fails meets it.
constexpr std::chrono::seconds patience(60);

} // namespace

Terminal::Terminal(const Sandbox &sandbox, const std::string &command)
    : deadline_(std::chrono::steady_clock::now() + patience) {
  const winsize size{rows, 80, 0, 0};
  process_ = forkpty(&master_, nullptr, nullptr, &size);
  if (process_ < 0)
    throw std::system_error(errno, std::generic_category(), "forkpty");
  if (process_ == 0)
    sandbox.become(command);
}

Terminal::~Terminal() {
  if (process_ > 0) {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  close(master_);
}

void Terminal::type(std::string_view keys) const {
  if (write(master_, keys.data(), keys.size()) != std::ssize(keys))
    throw std::system_error(errno, std::generic_category(), "typing");
}

std::string Terminal::expect(std::string_view text) {
  while (transcript_.find(text, consumed_) == std::string::npos)
    if (!receive(text))
      throw std::runtime_error("the command ended without '" + std::string(text) + "':\n" + transcript_);
  const std::size_t start = std::exchange(consumed_, transcript_.find(text, consumed_) + text.size());
  return transcript_.substr(start, consumed_ - start);
}

std::string Terminal::expect_prompt() {
  const std::string shown = expect("ravel [");
  expect("]>");
  return shown.substr(0, shown.rfind("ravel ["));
}

std::string Terminal::enter(std::string_view keys) {
  type(std::string(keys) + '\r');
  return expect_prompt();
}

int Terminal::exit_status() {
  while (receive("the command's end")) {
  }
  return wait_for_status(std::exchange(process_, 0));
}

void Terminal::resize(unsigned short columns) const {
  const winsize size{rows, columns, 0, 0};
  ioctl(master_, TIOCSWINSZ, &size);
}

bool Terminal::receive(std::string_view awaited) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
  pollfd source{master_, POLLIN, 0};
  if (left.count() <= 0 || poll(&source, 1, static_cast<int>(left.count())) != 1)
    throw std::runtime_error("waited in vain for '" + std::string(awaited) + "':\n" + transcript_);
  char chunk[4096];
  const ssize_t size = read(master_, chunk, sizeof chunk);
  if (size > 0)
    transcript_.append(chunk, size);
  return size > 0;
}

} // namespace ravel::test
