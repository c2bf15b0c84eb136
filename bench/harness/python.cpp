#include "bench/harness/python.h"

#include <ravel/files.h>

#include <fmt/format.h>

#include <array>
#include <csignal>
#include <map>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace bench {
namespace {

/// A process of serve.py. It is stopped outside its turns, so that none of its threads can spin.
class Peer {
public:
  Peer(const Settings &settings, const std::string &module, int threads) : module_(module) {
    const std::string count = std::to_string(threads);
    const std::array<const char *, 7> words{
        settings.python.c_str(),  "-B",   RAVEL_BENCH_PEERS "/serve.py", module.c_str(), count.c_str(),
        settings.scratch.c_str(), nullptr};
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw fmt::system_error(errno, "cannot connect to {}", module);
    id_ = fork();
    if (id_ < 0)
      throw fmt::system_error(errno, "cannot start {}", module);
    if (id_ == 0) {
      // A stopped process would never notice that we are gone.
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(ends[1], STDIN_FILENO);
      execv(words[0], const_cast<char *const *>(words.data()));
      _exit(1);
    }
    close(ends[1]);
    socket_ = ends[0];
  }
  Peer(const Peer &) = delete;
  Peer &operator=(const Peer &) = delete;
  ~Peer() {
    close(socket_);
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  /// Both are one line.
  std::string ask(std::string request) {
    kill(id_, SIGCONT);
    request += '\n';
    send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
    std::string answer;
    while (!answer.ends_with('\n')) {
      std::array<char, 256> part{};
      const ssize_t size = read(socket_, part.data(), part.size());
      if (size <= 0)
        throw std::runtime_error(fmt::format("the Python peer {} ended while it was asked {}", module_, request));
      answer.append(part.data(), size);
    }
    answer.pop_back();
    return answer;
  }

  void stop() const { kill(id_, SIGSTOP); }

  /// Dropping a work waits for the next request to make one, so that it cannot fail.
  void retire(int work) { retired_.push_back(work); }
  std::vector<int> take_retired() { return std::exchange(retired_, {}); }

private:
  std::string module_;
  pid_t id_;
  int socket_;
  std::vector<int> retired_;
};

Peer &peer_for(const Settings &settings, const PythonFunction &function) {
  static std::map<std::pair<std::string, int>, Peer> peers;
  return peers.try_emplace({function.module, function.threads}, settings, function.module, function.threads)
      .first->second;
}

/// A `Work` that a peer holds.
struct Work {
  Work(Peer &peer, int id) : peer(peer), id(id) {}
  Work(const Work &) = delete;
  Work &operator=(const Work &) = delete;
  ~Work() { peer.retire(id); }

  Peer &peer;
  int id;
};

int next_number() {
  static int count = 0;
  return ++count;
}

} // namespace

PythonArguments::PythonArguments(const Settings &settings, const NamedArguments &arguments) {
  if (settings.python.empty())
    return;
  std::vector<std::string> members;
  for (const auto &[name, value] : arguments) {
    if (value.type().kind() == ravel::Kind::scalar) {
      members.push_back(fmt::format("{:?}: {}", name, ravel::to_json(value)));
    } else {
      files_.push_back(settings.scratch / fmt::format("{}.npy", next_number()));
      ravel::save(files_.back(), value);
      members.push_back(fmt::format("{:?}: {:?}", name, files_.back().string()));
    }
  }
  json_ = fmt::format("{{{}}}", fmt::join(members, ", "));
}

PythonArguments::~PythonArguments() {
  std::error_code ignored;
  for (const std::filesystem::path &file : files_)
    remove(file, ignored);
}

Contender python_contender(const Settings &settings, const PythonFunction &function, const PythonArguments &arguments,
                           std::function<bool(const ravel::Array &)> is_right) {
  Contender contender{.name = function.name, .variant = function.variant};
  if (settings.python.empty()) {
    contender.skipped = "RAVEL_BENCH_PYTHON names no Python";
    return contender;
  }
  Peer &peer = peer_for(settings, function);
  const auto work = std::make_shared<Work>(peer, next_number());
  contender.note = peer.ask(fmt::format(R"(["make", {}, {:?}, {}, {}, [{}]])", work->id, function.function,
                                        arguments.json(), function.cold, fmt::join(peer.take_retired(), ", ")));
  peer.stop();
  contender.check = [work, is_right = std::move(is_right), file = (settings.scratch / "result.npy").string()] {
    work->peer.ask(fmt::format(R"(["check", {}, {:?}])", work->id, file));
    const ravel::Array result = ravel::load(file);
    std::filesystem::remove(file);
    return is_right(result);
  };
  contender.run_timed = [work](int repeats) {
    return std::stod(work->peer.ask(fmt::format(R"(["time", {}, {}])", work->id, repeats)));
  };
  contender.rest = [work] { work->peer.stop(); };
  return contender;
}

} // namespace bench
