// Modules and kernels: calling them, and looking at them.

#include "python/arguments.h"
#include "python/values.h"

#include <ravel/inspect.h>
#include <ravel/language.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace ravel::python {

using namespace nb::literals;

namespace {

/// `names` are in the order of the enum.
template <class Enum> Enum named(const std::string &name, const char *what, std::initializer_list<const char *> names) {
  if (const auto *found = std::ranges::find(names, name); found != names.end())
    return static_cast<Enum>(found - names.begin());
  std::string message = std::string(what) + " cannot be '" + name + "'; it is one of";
  for (const char *each : names)
    message += std::string(" '") + each + "'";
  throw nb::value_error(message.c_str());
}

PyObject *call(PyObject *self, PyObject *const *values, std::size_t count_and_flag, PyObject *keywords);

/// Python calls it by the vectorcall protocol, since a bound method would cost as much as the rest of a small launch.
struct Callable : Kernel {
  vectorcallfunc entry = call;
};

Callable kernel_of(const Module &module, const std::optional<std::string> &name, const std::string &floats,
                   bool bounds_checks, const std::string &vectorize, bool disk_cache) {
  const std::vector<std::string> names = module.kernels();
  if (!name && names.size() != 1)
    throw Error({.fault = Fault::unknown_name,
                 .reason = "the text defines " + std::to_string(names.size()) + " kernels, and none was named",
                 .advice = names.empty() ? "write one as kernel name(a, b) { ... }"
                                         : "name one, as in ravel.Module(text).kernel('" + names.front() + "')"});
  const auto print = [](const std::string &line) {
    if (const nb::gil_scoped_acquire held; held)
      nb::print(nb::cast(line));
  };
  return {module.kernel(name ? *name : names.front(),
                        {.floats = named<Floats>(floats, "floats", {"contracted", "strict", "fast_math"}),
                         .bounds_checks = bounds_checks,
                         .vectorize = named<Vectorize>(vectorize, "vectorize", {"automatic", "always", "never"}),
                         .disk_cache = disk_cache,
                         .print = print})};
}

/// The one keyword of a call.
const Device *chosen_device(nb::handle keywords, PyObject *const *values) {
  const Device *device = nullptr;
  for (const nb::handle name : nb::borrow<nb::tuple>(keywords)) {
    if (PyUnicode_CompareWithASCIIString(name.ptr(), "device") != 0)
      throw nb::type_error("a kernel takes its arguments by position, and only device by keyword");
    if (*values != Py_None && !nb::try_cast(nb::handle(*values), device))
      throw nb::type_error("device must be a ravel.Device, such as ravel.cpu() or ravel.cuda()");
  }
  return device;
}

PyObject *call(PyObject *self, PyObject *const *values, std::size_t count_and_flag, PyObject *keywords) try {
  const std::size_t count = PyVectorcall_NARGS(count_and_flag);
  const Device *chosen = keywords ? chosen_device(keywords, values + count) : nullptr;
  const Arguments arguments({values, count});
  const Device &device = chosen ? *chosen : arguments.device();
  const Result result = without_gil([&] {
    Result launched = nb::inst_ptr<Callable>(self)->launch(device, arguments.all());
    // The lender knows nothing of Ravel's stream.
    if (arguments.borrows_from_gpu())
      device.wait();
    return launched;
  });
  return to_python(result).release().ptr();
} catch (const std::exception &) {
  // Only a bound function translates exceptions.
  const nb::object rethrow = nb::cpp_function([thrown = std::current_exception()] { std::rethrow_exception(thrown); });
  return PyObject_CallNoArgs(rethrow.ptr());
}

std::span<PyObject *const> items_of(const nb::args &values) {
  return {PySequence_Fast_ITEMS(values.ptr()), values.size()};
}

/// A method that gives `look(kernel, device, arguments)`.
template <class... Extra, class Look> auto looking(Look look) {
  return [look](const Callable &kernel, const nb::args &values, const std::optional<Device> &device, Extra... extra) {
    const Arguments arguments(items_of(values));
    return without_gil([&] { return look(kernel, device.value_or(arguments.device()), arguments.all(), extra...); });
  };
}

std::string code(const Callable &kernel, const std::string &stage_name, const nb::args &values,
                 const std::optional<Device> &device, std::optional<int> sm) {
  const auto stage = named<Stage>(stage_name, "the stage", {"ir", "leaf_ir", "llvm", "assembly", "ptx"});
  const Arguments arguments(items_of(values));
  Target target = sm ? Target::cuda(*sm) : device.value_or(arguments.device()).target();
  if (stage == Stage::ptx && !target.is_gpu())
    target = Target::cuda(90);
  if (stage == Stage::assembly)
    target = Target::cpu();
  return without_gil([&] { return kernel.specialize_for(target, arguments.all()).text(stage); });
}

nb::class_<Callable> callable_class(nb::module_ &module) {
  // An instance that was never constructed would have no entry.
  const newfunc refuse = [](PyTypeObject *, PyObject *, PyObject *) {
    return PyErr_Format(PyExc_TypeError, "a kernel comes from ravel.kernel or a ravel.Module");
  };
  const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void *>(&PyVectorcall_Call)},
                               {Py_tp_new, reinterpret_cast<void *>(refuse)},
                               {0, nullptr}};
  nb::class_<Callable> bound(module, "Kernel", nb::type_slots(slots), nb::is_final());
  const nb::object sample = nb::inst_alloc(bound);
  auto *const type = reinterpret_cast<PyTypeObject *>(bound.ptr());
  type->tp_vectorcall_offset =
      detail::address_of(&nb::inst_ptr<Callable>(sample)->entry) - detail::address_of(sample.ptr());
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  return bound;
}

void bind_reports(nb::module_ &module) {
  nb::class_<Profile>(module, "Profile")
      .def_ro("trace", &Profile::trace)
      .def_ro("compile", &Profile::compile)
      .def_ro("upload", &Profile::upload)
      .def_ro("run", &Profile::run)
      .def_ro("download", &Profile::download)
      .def("__repr__", &Profile::text);
  nb::class_<Benchmark>(module, "Benchmark")
      .def_ro("best", &Benchmark::best)
      .def_ro("median", &Benchmark::median)
      .def_ro("spread", &Benchmark::spread)
      .def("__repr__", &Benchmark::text);
  nb::class_<Sweep>(module, "Sweep").def("to_json", &Sweep::json).def("__repr__", &Sweep::chart);
}

} // namespace

void bind_kernels(nb::module_ &module) {
  using All = std::span<const Argument>;
  bind_reports(module);
  callable_class(module)
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro("parameters", &Kernel::parameters)
      .def_prop_ro("compilations", &Kernel::compilations)
      .def("code", &code, "stage"_a, "arguments"_a, "device"_a = nb::none(), "sm"_a = nb::none())
      .def("explain", looking([](const Kernel &kernel, const Device &device, All arguments) {
             return kernel.specialize_for(device.target(), arguments).explain();
           }),
           "arguments"_a, "device"_a = nb::none())
      .def("profile", looking([](const Kernel &kernel, const Device &device, All arguments) {
             return profile(kernel, device, arguments);
           }),
           "arguments"_a, "device"_a = nb::none())
      .def("benchmark", looking<double>([](const Kernel &kernel, const Device &device, All arguments, double seconds) {
             return benchmark(kernel, device, arguments, {.seconds = seconds});
           }),
           "arguments"_a, "device"_a = nb::none(), "seconds"_a = 1.0)
      .def("sweep", looking<double>([](const Kernel &kernel, const Device &device, All arguments, double seconds) {
             return sweep(kernel, device, arguments, {.seconds = seconds});
           }),
           "arguments"_a, "device"_a = nb::none(), "seconds"_a = 1.0)
      .def("__repr__", [](const Callable &kernel) { return "<ravel.Kernel " + kernel.name() + ">"; });

  nb::class_<Module>(module, "Module")
      .def(nb::init<std::string, std::string>(), "text"_a, "file"_a = "<text>")
      .def_prop_ro("kernels", &Module::kernels)
      .def("kernel", &kernel_of, "name"_a = nb::none(), nb::kw_only(), "floats"_a = "contracted",
           "bounds_checks"_a = true, "vectorize"_a = "automatic", "disk_cache"_a = true)
      .def("type", &Module::type, "name"_a);
}

} // namespace ravel::python
