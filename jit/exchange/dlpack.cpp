#include "jit/cuda/stream.h"
#include "jit/exchange/dlpack_abi.h"
#include "lib/allocation.h"
#include "lib/diagnostics.h"
#include "lib/tensor.h"

#include <ravel/dlpack.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using dlpack::Code;
using dlpack::Memory;
using namespace detail;

namespace {

std::optional<dlpack::Dtype> dtype_of(Type number) {
  if (number.is_complex())
    return dlpack::Dtype{Code::complex, static_cast<std::uint8_t>(2 * bits_of(part_of(number))), 1};
  if (number.kind() != Kind::scalar)
    return std::nullopt;
  const Scalar type = number.scalar();
  const Code code = type == Scalar::boolean ? Code::boolean
                    : type == Scalar::bf16  ? Code::bfloat
                    : is_float(type)        ? Code::ieee
                    : is_signed(type)       ? Code::signed_int
                                            : Code::unsigned_int;
  return dlpack::Dtype{code, static_cast<std::uint8_t>(bits_of(type)), 1};
}

Type number_of(const dlpack::Dtype &dtype) {
  for (std::size_t i = 0; i < std::size(scalar_facts); ++i)
    if (const Type type = static_cast<Scalar>(i); dtype_of(type) == dtype)
      return type;
  for (const Scalar part : {Scalar::f32, Scalar::f64})
    if (dtype_of(Type::complex(part)) == dtype)
      return Type::complex(part);
  fail(Fault::unsupported,
       fmt::format("the tensor has DLPack's type code {} with {} and {}, which Ravel has no type for",
                   static_cast<int>(dtype.code), counted(dtype.bits, "bit"), counted(dtype.lanes, "lane")),
       "convert it, or view it as integers of that size");
}

Device device_at(const dlpack::Place &place) {
  switch (place.memory) {
  case Memory::cpu:
  case Memory::pinned: return cpu();
  case Memory::cuda:
  case Memory::managed: return cuda(place.id);
  }
  fail(Fault::memory_space,
       fmt::format("the tensor is on DLPack's device type {}, not on the CPU or a CUDA GPU",
                   static_cast<int>(place.memory)),
       "copy it to the host first");
}

/// Gives a tensor back to its producer.
template <class Managed> struct Loan {
  Device device;
  Managed *managed = nullptr;

  ~Loan() {
    if (!managed || !managed->deleter)
      return;
    if (device.is_gpu())
      jit::CudaStream::of(device).give_back();
    managed->deleter(managed);
  }
};

template <class Managed> Array take_over(Managed &managed, bool read_only) {
  const dlpack::Tensor &given = managed.tensor;
  if (given.rank < 0 || given.rank > max_rank || (given.rank > 0 && !given.shape))
    fail(Fault::bad_layout, fmt::format("the tensor has {} axes{}, and Ravel takes up to {}", given.rank,
                                        given.shape ? "" : " but no shape", max_rank));
  const Type number = number_of(given.dtype);
  const std::int64_t item_bytes = given.dtype.bits / 8;
  std::vector<std::int64_t> shape(given.shape, given.shape + given.rank);
  if (shape.empty())
    shape = {1};
  array_type(number, shape); // refuses a negative extent
  std::vector<std::int64_t> strides = dense_strides(shape, item_bytes);
  for (int axis = 0; given.strides && axis < given.rank; ++axis)
    if (const std::int64_t items = std::max(given.strides[axis], -INT64_MAX); shape[axis] > 1)
      strides[axis] = checked_product(std::abs(items), item_bytes) * (items < 0 ? -1 : 1);

  const auto loan = std::make_shared<Loan<Managed>>(device_at(given.place));
  const auto address = static_cast<std::int64_t>(address_of(given.data) + given.byte_offset);
  const Array array =
      array_over({&number_item(number), item_bytes, address, shape, strides, read_only}, loan->device.memory(), loan);
  if (loan->device.is_gpu())
    jit::CudaStream::of(loan->device).take_in({array.data().slots[0], array.data().buffers[0].bytes, true});
  loan->managed = &managed;
  return array;
}

template <class Managed> struct Export {
  Managed managed;
  Array array;
  ArrayAsTensor view;
};

ArrayAsTensor numbers_of(const Array &array) {
  std::optional<ArrayAsTensor> view = ArrayAsTensor::of(array);
  Type number = array.type().element();
  while (number.kind() == Kind::fixed_array)
    number = number.element();
  if (!dtype_of(number))
    fail(Fault::type, fmt::format("DLPack holds only numbers, and this array is {}", array.type().text()),
         "take one field, or flatten its lists");
  const std::int64_t item_bytes = dtype_of(number)->bits / 8;
  if (!view || view->item != &number_item(number) ||
      std::ranges::any_of(view->strides, [&](std::int64_t bytes) { return bytes % item_bytes != 0; }))
    fail(Fault::bad_layout, "DLPack cannot describe how these items are spaced", "make a copy in the layout aos");
  for (std::int64_t &stride : view->strides)
    stride /= item_bytes;
  return std::move(*view);
}

template <class Managed> Managed *lend(const Array &array, ArrayAsTensor view, DLPackStream stream) {
  const Device device = array.device();
  if (device.is_gpu() && stream != DLPackStream::unordered)
    jit::CudaStream::of(device).hand_over(pointer_at(static_cast<std::intptr_t>(stream)));
  auto *const lent = new Export<Managed>{{}, array, std::move(view)};
  lent->managed.tensor = {.data = pointer_at(lent->view.address),
                          .place = dlpack::place_of(device),
                          .rank = static_cast<std::int32_t>(lent->view.shape.size()),
                          .dtype = *dtype_of(lent->view.item->type),
                          .shape = lent->view.shape.data(),
                          .strides = lent->view.strides.data(),
                          .byte_offset = 0};
  lent->managed.context = lent;
  lent->managed.deleter = [](Managed *managed) { delete static_cast<Export<Managed> *>(managed->context); };
  return &lent->managed;
}

template <class Managed> Managed &expect_tensor(void *tensor) {
  if (!tensor)
    fail(Fault::bad_layout, "the DLPack tensor is null");
  return *static_cast<Managed *>(tensor);
}

} // namespace

dlpack::Place dlpack::place_of(const Device &device) {
  return device.is_gpu() ? Place{Memory::cuda, jit::CudaStream::of(device).gpu().context.device}
                         : Place{Memory::cpu, 0};
}

Array from_dlpack(DLManagedTensorVersioned *tensor) {
  auto &managed = expect_tensor<dlpack::Versioned>(tensor);
  if (managed.major != dlpack::major_version)
    fail(Fault::unsupported, fmt::format("the tensor is of DLPack {}.{}, and Ravel reads version {}", managed.major,
                                         managed.minor, dlpack::major_version));
  // A write to the producer's temporary copy would be lost.
  return take_over(managed, (managed.flags & (dlpack::read_only_flag | dlpack::copied_flag)) != 0);
}

Array from_dlpack(DLManagedTensor *tensor, bool is_writable) {
  return take_over(expect_tensor<dlpack::Unversioned>(tensor), !is_writable);
}

DLManagedTensorVersioned *to_dlpack(const Array &array, DLPackStream stream) {
  ArrayAsTensor view = numbers_of(array);
  const std::uint64_t flags = view.read_only ? dlpack::read_only_flag : 0;
  auto *const managed = lend<dlpack::Versioned>(array, std::move(view), stream);
  managed->major = dlpack::major_version;
  managed->flags = flags;
  return reinterpret_cast<DLManagedTensorVersioned *>(managed);
}

DLManagedTensor *to_unversioned_dlpack(const Array &array, DLPackStream stream) {
  ArrayAsTensor view = numbers_of(array);
  if (view.read_only)
    fail(Fault::read_only, "the array is read-only, which DLPack cannot say before version 1.0",
         "export a copy, or use a versioned tensor");
  return reinterpret_cast<DLManagedTensor *>(lend<dlpack::Unversioned>(array, std::move(view), stream));
}

} // namespace ravel
