// A session's state: its device, its output, and the scripts being run.

#include "kernels-ir/language/parser.h"
#include "lib/on_exit.h"
#include "script/display.h"
#include "script/interpreter.h"

#include <ravel/files.h>

#include <fmt/format.h>

#include <charconv>
#include <filesystem>
#include <fstream>

namespace ravel {
namespace script {
namespace {

constexpr int max_files_open = 32;

/// As a stream, since a script may come from a pipe.
std::string read_text(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    fail(Fault::file,
         fmt::format("cannot read '{}': {}", path, std::generic_category().message(file ? EISDIR : errno)));
  return {std::istreambuf_iterator<char>(file), {}};
}

} // namespace

Interpreter::Interpreter(SessionOptions options) : options_(std::move(options)) {
  if (options_.sm != 0)
    Target::cuda(options_.sm);
  choose_device(options_.device);
}

void Interpreter::run(const std::shared_ptr<const language::Script> &script) {
  const auto enter = [this](const std::shared_ptr<const language::Script> &next) {
    script_ = next;
    formulas_.reset(script_, definitions_, kernel_options());
  };
  const std::shared_ptr<const language::Script> outer = script_;
  const OnExit restore([&] { enter(outer); });
  enter(script);
  has_quit_ = false;
  has_quit_ = execute(script->statements) == Flow::quits;
}

void Interpreter::run_file(const std::string &path) {
  if (files_open_ == max_files_open)
    fail(Fault::endless_recursion, fmt::format("scripts load each other {} deep", max_files_open));
  const Counted open(files_open_);
  run(language::parse(read_text(path), path));
}

void Interpreter::write(std::string text) const {
  if (!text.ends_with('\n'))
    text += '\n';
  if (options_.output)
    options_.output(text);
  else
    fmt::print("{}", text);
}

void Interpreter::show(const Datum &value) const {
  finish_launches();
  write(options_.display_width ? display(value, options_.display_width()) : to_json(pack(value)));
}

void Interpreter::report_progress(std::size_t done, std::size_t total, std::string_view label) const {
  if (options_.progress)
    options_.progress(done, total, label);
}

void Interpreter::choose_device(const std::string &name) {
  constexpr std::string_view numbered = "cuda:";
  const char *end = name.data() + name.size();
  int ordinal = 0;
  std::optional<Device> chosen;
  if (name == "cpu")
    chosen = cpu({.threads = options_.threads});
  else if (name == "cuda" || (name.starts_with(numbered) && name != numbered &&
                              std::from_chars(&name[numbered.size()], end, ordinal) == std::from_chars_result{end, {}}))
    chosen = cuda(ordinal);
  else if (name != "auto")
    fail(Fault::unknown_name, fmt::format("there is no device '{}'", name),
         "the devices are auto, cpu, cuda and cuda:N");

  finish_launches();
  std::vector<Datum *> values;
  for (const Variables &scope : scopes_)
    for (const auto &[known_as, variable] : scope)
      if (variable.value->type.node().has_sequence)
        values.push_back(variable.value.get());
  if (!values.empty())
    move_arrays(values, chosen ? *chosen : best_device());
  device_ = chosen;
}

Device Interpreter::device() {
  if (!device_)
    device_ = best_device().is_gpu() ? cuda() : cpu({.threads = options_.threads});
  return *device_;
}

void Interpreter::finish_launches() const {
  if (device_)
    device_->wait();
}

} // namespace script

Session::Session(SessionOptions options) : interpreter_(std::make_unique<script::Interpreter>(std::move(options))) {}
Session::~Session() = default;

void Session::run(std::string text, std::string file) {
  interpreter_->run(language::parse(std::move(text), std::move(file)));
}
void Session::run_file(const std::string &path) { interpreter_->run_file(path); }
bool Session::has_quit() const { return interpreter_->has_quit(); }
bool Session::is_incomplete(std::string text) { return language::is_incomplete(std::move(text)); }
Session::Completions Session::complete(std::string_view before_cursor) const {
  return interpreter_->complete(before_cursor);
}

} // namespace ravel
