#pragma once

// Sharing N-d arrays of numbers with other libraries through DLPack, on the CPU or a GPU and without a copy.
// The structs are those of DLPack's own dlpack.h, which this header does not need.

#include <ravel/array.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace ravel {

/// Takes the tensor over, unless it throws. Its deleter runs when the last array that shares it is gone and the GPU
/// has finished with it. A GPU's tensor must be ready in the order of `native_stream(cuda(id))`.
RAVEL_API Array from_dlpack(DLManagedTensorVersioned *tensor);
/// A tensor from before DLPack 1.0 cannot say whether it may be written, so the caller does.
RAVEL_API Array from_dlpack(DLManagedTensor *tensor, bool is_writable = false);

/// The CUDA stream on which a consumer will use a tensor: its handle, or one of these.
enum class DLPackStream : std::intptr_t { unordered = -1, legacy_default = 1, per_thread = 2 };

/// A tensor that keeps the array's memory alive until its deleter is called, which any thread may do.
/// The stream waits for Ravel's work on that GPU. It throws unless the items are numbers, or fixed arrays of them.
RAVEL_API DLManagedTensorVersioned *to_dlpack(const Array &array, DLPackStream stream = DLPackStream::legacy_default);
/// The same for a consumer from before DLPack 1.0. It throws for a read-only array.
RAVEL_API DLManagedTensor *to_unversioned_dlpack(const Array &array,
                                                 DLPackStream stream = DLPackStream::legacy_default);

} // namespace ravel
