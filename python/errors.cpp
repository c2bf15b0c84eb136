// Ravel's errors as `ravel.Error`, and its warnings as Python's.

#include "python/bindings.h"

#include <ravel/error.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace ravel::python {
namespace {

using namespace nb::literals;

const char *name_of(Fault fault) {
  // No default, so that the compiler reports a fault that is missing here.
  switch (fault) {
#define RAVEL_FAULT(name)                                                                                              \
  case Fault::name: return #name;
    // clang-format off
    RAVEL_FAULT(not_bitstype) RAVEL_FAULT(unequal_length) RAVEL_FAULT(bad_offsets) RAVEL_FAULT(bad_layout)
    RAVEL_FAULT(memory_space) RAVEL_FAULT(argument_count) RAVEL_FAULT(unknown_field) RAVEL_FAULT(endless_recursion)
    RAVEL_FAULT(too_large) RAVEL_FAULT(out_of_memory) RAVEL_FAULT(type) RAVEL_FAULT(read_only) RAVEL_FAULT(scope)
    RAVEL_FAULT(overlap) RAVEL_FAULT(race) RAVEL_FAULT(out_of_range) RAVEL_FAULT(division_by_zero)
    RAVEL_FAULT(assertion) RAVEL_FAULT(no_device) RAVEL_FAULT(driver) RAVEL_FAULT(file) RAVEL_FAULT(syntax)
    RAVEL_FAULT(unknown_name) RAVEL_FAULT(interrupted) RAVEL_FAULT(unsupported) RAVEL_FAULT(internal)
    // clang-format on
  }
  return "internal";
}

/// Messages may quote bytes of a file that are not UTF-8.
nb::object text(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace"));
}

/// The functions that the advice names are in this module too.
Error in_pythons_terms(const Error &error) {
  std::vector<Diagnostic> diagnostics = error.diagnostics();
  for (Diagnostic &each : diagnostics)
    for (std::size_t at = 0; (at = each.advice.find("ravel::", at)) != std::string::npos;)
      each.advice.replace(at, 7, "ravel.");
  return Error(std::move(diagnostics), error.kernel());
}

void raise_in_python(const Error &error) {
  const nb::module_ classes = nb::module_::import_("ravel._errors");
  nb::list diagnostics;
  for (const Diagnostic &d : error.diagnostics())
    diagnostics.append(classes.attr("Diagnostic")(
        "fault"_a = name_of(d.fault), "reason"_a = text(d.reason), "advice"_a = text(d.advice),
        "argument"_a = d.argument, "argument_name"_a = text(d.argument_name), "argument_type"_a = text(d.argument_type),
        "path"_a = text(d.path), "other_path"_a = text(d.other_path), "type"_a = text(d.type), "use"_a = d.use,
        "file"_a = text(d.file), "line"_a = d.line, "column"_a = d.column, "index"_a = d.index, "extent"_a = d.extent));
  std::string_view report = error.what();
  report.remove_prefix(report.starts_with("error: ") ? 7 : 0);
  const nb::object raised = classes.attr("Error")(text(report), text(error.kernel()), nb::tuple(diagnostics));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

} // namespace

void bind_errors(nb::module_ & /*module*/) {
  nb::register_exception_translator([](const std::exception_ptr &thrown, void *) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error &error) {
      raise_in_python(in_pythons_terms(error));
    }
  });
  on_warning([](const std::string &message) {
    const nb::gil_scoped_acquire held;
    if (held && PyErr_WarnEx(PyExc_RuntimeWarning, message.c_str(), 1) != 0)
      throw nb::python_error();
  });
}

} // namespace ravel::python
