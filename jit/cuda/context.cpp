#include "jit/cuda/context.h"

#include "jit/cuda/architectures.h"
#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {
namespace jit {
namespace {

/// After this many launches without a wait, the next one waits.
constexpr std::size_t most_in_flight = 1024;

int attribute_of(int device, int attribute) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, attribute, device);
  return value;
}

} // namespace

CudaContext &CudaContext::of(int ordinal) {
  if (const int count = driver().device_count; ordinal < 0 || ordinal >= count)
    fail(Fault::no_device, fmt::format("there is no GPU {}: the driver reports {}", ordinal, counted(count, "device")));
  // Never destroyed: at exit the driver may be gone first.
  static auto *const mutex = new std::mutex;
  static auto *const contexts = new std::map<int, CudaContext *>;
  const std::lock_guard lock(*mutex);
  CudaContext *&context = (*contexts)[ordinal];
  if (!context)
    context = new CudaContext(ordinal);
  return *context;
}

CudaContext::CudaContext(int ordinal) {
  driver().cuDeviceGet(&device_, ordinal);
  std::array<char, 256> model{};
  driver().cuDeviceGetName(model.data(), model.size() - 1, device_);
  name_ = fmt::format("cuda:{} ({})", ordinal, model.data());
  const int sm = 10 * attribute_of(device_, cu::attribute_major) + attribute_of(device_, cu::attribute_minor);
  target_ = Target::cuda(architecture_for(sm, driver().version).sm);
  driver().cuDevicePrimaryCtxRetain(&context_, device_);
  const Current current(*this);
  // A blocking stream, so that it is ordered after what the application did on the default one.
  driver().cuStreamCreate(&stream_, 0);
  failures_ = allocate(most_in_flight * sizeof(Failure));
  driver().cuMemsetD8Async(address_of(failures_.get()), 0, most_in_flight * sizeof(Failure), stream_);
}

CudaContext::Current::Current(const CudaContext &context) { driver().cuCtxPushCurrent_v2(context.context_); }

CudaContext::Current::~Current() {
  CudaHandle popped = nullptr;
  if (may_call_driver())
    driver().cuCtxPopCurrent_v2.unchecked(&popped);
}

void CudaContext::release(FunctionRef<void()> call) const noexcept {
  if (!may_call_driver() || driver().cuCtxPushCurrent_v2.unchecked(context_) != 0)
    return;
  driver().cuStreamSynchronize.unchecked(stream_);
  call();
  CudaHandle popped = nullptr;
  driver().cuCtxPopCurrent_v2.unchecked(&popped);
}

std::int64_t CudaContext::max_blocks() const { return attribute_of(device_, cu::attribute_max_grid_x); }

std::shared_ptr<void> CudaContext::allocate(std::size_t bytes) {
  const Current current(*this);
  DeviceAddress address = 0;
  // The driver refuses 0 bytes, and an atomic on a byte touches the whole word around it.
  if (const int code = driver().cuMemAlloc_v2.unchecked(&address, round_up(std::max<std::int64_t>(bytes, 1), 4));
      code != 0)
    fail_call("cuMemAlloc", code, fmt::format("  {} bytes were asked of {}", bytes, name_));
  return {pointer_at(static_cast<std::int64_t>(address)),
          [this, address](void *) { release([&] { driver().cuMemFree_v2.unchecked(address); }); }};
}

void CudaContext::upload(std::int64_t to, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return;
  const Current current(*this);
  count(&Counters::uploads, bytes);
  driver().cuMemcpyHtoDAsync_v2(to, from, bytes, stream_);
  driver().cuStreamSynchronize(stream_);
}

void CudaContext::download(void *to, std::int64_t from, std::size_t bytes) {
  if (bytes == 0)
    return;
  const Current current(*this);
  count(&Counters::downloads, bytes);
  driver().cuMemcpyDtoHAsync_v2(to, from, bytes, stream_);
  driver().cuStreamSynchronize(stream_);
}

void CudaContext::zero(std::int64_t to, std::size_t bytes) {
  const Current current(*this);
  count(&Counters::fills, bytes);
  driver().cuMemsetD8Async(to, 0, bytes, stream_);
}

void CudaContext::copy_from(std::int64_t to, MemorySpace &source, std::int64_t from, std::size_t bytes) {
  if (&source != this)
    return upload_pieces(to, bytes, largest_piece, [&](void *piece, std::size_t offset, std::size_t size) {
      source.download(piece, from + offset, size);
    });
  const Current current(*this);
  count(&Counters::copies, bytes);
  driver().cuMemcpyDtoDAsync_v2(to, from, bytes, stream_);
}

void CudaContext::upload_pieces(std::int64_t to, std::size_t bytes, std::size_t piece_bytes, PieceWork pack) {
  const std::shared_ptr<void> piece = host_memory().allocate(std::min(bytes, piece_bytes));
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    pack(piece.get(), offset, std::min(piece_bytes, bytes - offset));
    upload(to + offset, piece.get(), std::min(piece_bytes, bytes - offset));
  }
}

void CudaContext::download_pieces(std::int64_t from, std::size_t bytes, std::size_t piece_bytes, PieceWork unpack) {
  const std::shared_ptr<void> piece = host_memory().allocate(std::min(bytes, piece_bytes));
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    download(piece.get(), from + offset, std::min(piece_bytes, bytes - offset));
    unpack(piece.get(), offset, std::min(piece_bytes, bytes - offset));
  }
}

std::int64_t CudaContext::begin_launch(InFlight launch) {
  if (in_flight_.size() == most_in_flight)
    keep_first(retire());
  in_flight_.push_back(std::move(launch));
  return address_of(failures_.get()) + (std::ssize(in_flight_) - 1) * std::int64_t{sizeof(Failure)};
}

std::int64_t CudaContext::scratch(std::int64_t bytes) {
  if (bytes > scratch_bytes_) {
    scratch_ = allocate(2 * bytes);
    scratch_bytes_ = 2 * bytes;
  }
  return address_of(scratch_.get());
}

std::vector<std::optional<Error>> CudaContext::retire() {
  const Current current(*this);
  std::vector<Failure> records(in_flight_.size());
  if (std::ranges::any_of(in_flight_, [](const InFlight &launch) { return launch.program->schedule.can_fail; }))
    download(records.data(), address_of(failures_.get()), records.size() * sizeof(Failure));
  else
    driver().cuStreamSynchronize(stream_);
  std::vector<std::optional<Error>> failures(records.size());
  for (std::size_t i = 0; i < records.size(); ++i)
    if (records[i].check != 0) {
      failures[i] = in_flight_[i].program->explain(records[i]);
      driver().cuMemsetD8Async(address_of(failures_.get()) + i * sizeof(Failure), 0, sizeof(Failure), stream_);
    }
  in_flight_.clear();
  return failures;
}

void CudaContext::keep_first(std::span<const std::optional<Error>> failures) {
  for (const std::optional<Error> &failure : failures)
    if (!unreported_)
      unreported_ = failure;
}

void CudaContext::finish_launch(bool and_earlier) {
  const std::vector<std::optional<Error>> failures = retire();
  keep_first(std::span(failures).first(failures.size() - 1));
  if (and_earlier && unreported_)
    throw Error(*std::exchange(unreported_, std::nullopt));
  if (failures.back())
    throw Error(*failures.back());
}

void CudaContext::wait() {
  driver(); // a forked child must not take a lock that a thread of its parent held
  const std::lock_guard lock(mutex);
  keep_first(retire());
  if (unreported_)
    throw Error(*std::exchange(unreported_, std::nullopt));
}

} // namespace jit

Device cuda(int ordinal) {
  jit::CudaContext &context = jit::CudaContext::of(ordinal);
  return {context, context.target(), 0};
}

Residence locate(const void *pointer) {
  if (!jit::has_opened_driver())
    return {};
  unsigned type = 0;
  int ordinal = 0;
  std::array attributes{2, 9};
  std::array<void *, 2> values{&type, &ordinal};
  jit::driver().cuPointerGetAttributes.unchecked(2, attributes.data(), values.data(), detail::address_of(pointer));
  if (type == 2)
    return {MemoryKind::device, cuda(ordinal)};
  return {type == 1 ? MemoryKind::pinned : MemoryKind::host};
}

int cuda_device_count() {
  try {
    return jit::driver().device_count;
  } catch (const Error &) {
    return 0;
  }
}

Device best_device(std::string *why_not_gpu) {
  try {
    return cuda();
  } catch (const Error &error) {
    if (why_not_gpu)
      *why_not_gpu = error.diagnostics().front().reason;
    return cpu();
  }
}

} // namespace ravel
