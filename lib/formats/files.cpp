// Chooses a file's format, and puts its name on whatever goes wrong with it.

#include "lib/diagnostics.h"
#include "lib/formats/json.h"
#include "lib/formats/npy.h"
#include "lib/on_host.h"

#include <ravel/files.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace detail;

namespace {

/// Nothing for .npy.
std::optional<JsonStyle> json_style_of(const std::string &path) {
  std::string name = path;
  std::ranges::transform(name, name.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  if (name.find('\0') != std::string::npos)
    fail(Fault::file, "its name has a zero byte in it");
  if (name.ends_with(".json"))
    return JsonStyle::document;
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson"))
    return JsonStyle::lines;
  if (!name.ends_with(".npy"))
    fail(Fault::file, "its extension names no known format", "use .json, .jsonl, .ndjson or .npy");
  return std::nullopt;
}

template <class Work> auto naming_file(std::string_view verb, const std::string &path, const Work &work) {
  Diagnostic fault;
  try {
    return work();
  } catch (const Error &error) {
    fault = error.diagnostics().front();
  } catch (const std::bad_alloc &) {
    fault.reason = "there is not enough memory";
  }
  fault.fault = Fault::file;
  fault.file = path;
  // A report names the file only beside a line number.
  if (fault.line == 0)
    fault.reason = fmt::format("cannot {} {}: {}", verb, path, fault.reason);
  throw Error(std::move(fault));
}

Array load_as(const std::string &path, std::optional<Type> element) {
  return naming_file("load", path, [&] {
    const std::optional<JsonStyle> style = json_style_of(path);
    const InputFile file(path);
    return style ? read_json(file, *style, element) : read_npy(file, element);
  });
}

} // namespace

Array load(const std::string &path) { return load_as(path, std::nullopt); }

Array load(const std::string &path, Type element) { return load_as(path, element); }

void save(const std::string &path, const Argument &data) {
  // Outside `naming_file`, so that the failure of an earlier launch is reported as itself.
  const OnHost source(data, "data");
  naming_file("save", path, [&] {
    const std::optional<JsonStyle> style = json_style_of(path);
    OutputFile file(path);
    style ? write_json(file, *style, source.data()) : write_npy(file, source.data());
    file.commit();
  });
}

std::string to_json(const Argument &value) { return json_text(OnHost(value, "value").data()); }

} // namespace ravel
