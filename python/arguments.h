#pragma once

// Python's values as Ravel's, and kernels' results as Python's.

#include "lib/scratch.h"
#include "lib/tensor.h"
#include "python/bindings.h"
#include "script/datum.h"

#include <ravel/result.h>

namespace ravel::python {

/// It shares the value's memory. It throws a TypeError for a value that is no kind of array.
Array to_array(nb::handle value, detail::Spacing spacing = detail::Spacing::variable);

/// The arguments of one call, valid while their Python objects live. Numbers and NumPy's arrays take no allocation.
class Arguments {
public:
  explicit Arguments(nb::handle tuple);

  std::span<const Argument> all() const { return arguments_; }
  const Argument &operator[](std::size_t i) const { return arguments_[i]; }
  /// The first GPU that holds any of them, or else the CPU.
  const Device &device() const;
  /// Whether another library lent memory on a GPU for this call alone.
  bool borrows_from_gpu() const { return borrows_from_gpu_; }

private:
  /// What an `Argument` points to.
  struct Storage {
    Storage() {} // NOLINT(modernize-use-equals-default): a default one would have vectors clear it
    detail::TensorArgument tensor;
    std::int64_t word;
  };

  Argument convert(nb::handle value, Storage &storage);
  script::Datum datum_of(nb::handle value, int depth = 0);
  void note_device(const Array &array);

  detail::Scratch<8192> scratch_;
  std::pmr::vector<Storage> storage_;
  std::pmr::vector<Argument> arguments_;
  std::vector<Array> arrays_;
  std::optional<Device> gpu_;
  bool borrows_from_gpu_ = false;
};

nb::object to_python(const Result &result);

} // namespace ravel::python
