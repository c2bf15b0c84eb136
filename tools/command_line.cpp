#include "tools/command_line.h"

#include "tools/terminal.h"

#include <ravel/error.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <charconv>
#include <optional>

namespace ravel::tools {
namespace {

/// The N of a text that is the prefix and then the digits of N.
std::optional<int> number_after(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix))
    return std::nullopt;
  const char *end = text.data() + text.size();
  int number = 0;
  const auto [stop, error] = std::from_chars(text.data() + prefix.size(), end, number);
  return error == std::errc{} && stop == end && number >= 0 ? std::optional(number) : std::nullopt;
}

std::string parse_device(const std::string &name) {
  if (name != "auto" && name != "cpu" && name != "cuda" && !number_after("cuda:", name))
    throw UsageError("--device takes auto, cpu, cuda or cuda:N, not '" + name + "'");
  return name;
}

int parse_threads(const std::string &count) {
  if (const std::optional<int> threads = number_after("", count))
    return *threads;
  throw UsageError("--threads takes a count, or 0 for all, not '" + count + "'");
}

int parse_architecture(const std::string &name) {
  const std::optional<int> sm = number_after("sm_", name);
  if (!sm)
    throw UsageError("--arch takes a name such as sm_90, not '" + name + "'");
  try {
    return Target::cuda(*sm).sm;
  } catch (const Error &error) {
    throw UsageError("--arch: " + error.diagnostics().front().reason);
  }
}

} // namespace

Request parse_command_line(int argc, const char *const *argv) {
  using enum Request::Action;
  Request request;
  request.action = is_terminal(stdin) ? start_repl : run_standard_input;

  CLI::App app("Runs a script in Ravel's kernel language, or starts the REPL.", "ravel");
  app.footer("With no script, piped input is run as one. Results are JSON unless they go to a terminal.\n"
             "Exit status: 0 on success, 1 for an error in the script or its data, 2 for a wrong command line.");
  const auto add = [&](const char *name, const char *value, const char *help,
                       const std::function<void(const std::string &)> &take) {
    return app.add_option_function(name, take, help)->type_name(value);
  };
  CLI::Option *file = add("FILE", "", "The script to run; - is standard input", [&](const std::string &path) {
    request.action = path == "-" ? run_standard_input : run_file;
    request.operand = path;
  });
  add("-e,--eval", "TEXT", "Run this text as the script", [&](const std::string &text) {
    request.action = run_text;
    request.operand = text;
  })->excludes(file);
  add("--device", "NAME", "Where kernels run: auto (the default), cpu, cuda or cuda:N",
      [&](const std::string &name) { request.session.device = parse_device(name); });
  add("--threads", "N", "The most CPU threads to use; by default all",
      [&](const std::string &count) { request.session.threads = parse_threads(count); });
  add("--arch", "sm_NN", "The target of :ptx; by default the GPU's own, or sm_90",
      [&](const std::string &name) { request.session.sm = parse_architecture(name); });
  app.set_version_flag("--version", name_and_version());

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp &) {
    return {print, app.help(), {}};
  } catch (const CLI::CallForVersion &) {
    return {print, name_and_version() + '\n', {}};
  } catch (const CLI::ParseError &error) {
    throw UsageError(error.what());
  }
  return request;
}

std::string name_and_version() { return "ravel " RAVEL_VERSION; }

} // namespace ravel::tools
