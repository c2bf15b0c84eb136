#pragma once

// Python's values as Ravel's.

#include "lib/scratch.h"
#include "lib/tensor.h"
#include "python/members.h"
#include "script/datum.h"

#include <list>

namespace ravel::python {

/// It shares the value's memory. It throws a TypeError for a value that is no kind of array.
Array to_array(nb::handle value, detail::Spacing spacing = detail::Spacing::variable);

/// The arguments of one call, valid while their Python objects live.
/// Numbers, NumPy's arrays and dicts of those take no allocation.
class Arguments {
public:
  explicit Arguments(std::span<PyObject *const> values = {});

  /// Any value in the general form, which keeps its arrays alive.
  Array pack(nb::handle value) { return script::pack(datum_of(value)); }

  std::span<const Argument> all() const { return arguments_; }
  const Argument &operator[](std::size_t i) const { return arguments_[i]; }
  /// The first GPU that holds any of them, or else the CPU.
  const Device &device() const;
  /// Whether another library lent memory on a GPU for this call alone.
  bool borrows_from_gpu() const { return borrows_from_gpu_; }

private:
  /// What an `Argument` points to.
  union Storage {
    Storage() {} // NOLINT(modernize-use-equals-default): a default one would have vectors clear it
    detail::TensorArgument tensor;
    std::int64_t word;
  };

  /// A dict or tuple as a struct of spans and numbers.
  struct Struct {
    Members members; ///< held, since another thread may change a dict
    std::pmr::vector<Storage> storage;
  };

  static bool add_number_or_ndarray(nb::handle value, Storage &storage, std::pmr::vector<Argument> &list);
  Argument convert(nb::handle value);
  std::optional<Argument> as_struct(nb::handle value);
  script::Datum datum_of(nb::handle value, int depth = 0);
  script::Datum single_value(nb::handle ndarray, int depth);
  void note_device(const Array &array);

  detail::Scratch<8192> scratch_;
  std::pmr::vector<Storage> storage_;
  std::pmr::vector<Argument> arguments_;
  std::pmr::list<Struct> structs_;
  std::vector<Array> arrays_;
  std::optional<Device> gpu_;
  bool borrows_from_gpu_ = false;
};

} // namespace ravel::python
