// A workload of the suite on a GPU: Ravel's kernel, and the hand-written ones.

#include "bench/gpu/cases.h"
#include "bench/gpu/driver.h"
#include "bench/suite/contest.h"

#include <ravel/array.h>
#include <ravel/stream.h>

#include <array>
#include <deque>
#include <map>

namespace bench {
namespace {

ravel::Layout layout_of(const ravel::Argument &container) {
  const std::shared_ptr<const ravel::detail::ArrayData> borrowed(std::shared_ptr<void>(), container.array());
  return (borrowed ? ravel::Array(borrowed) : ravel::view(container)).layout().with_32_bit_offsets();
}

/// The arguments of a workload, with a copy of each container on the GPU in the same layout.
class PlacedKernel {
public:
  PlacedKernel(ravel::Device gpu, const Workload &workload)
      : gpu_(std::move(gpu)), workload_(workload), kernel_(workload.kernel()), arguments_(workload.arguments) {
    for (std::size_t i = 0; i < arguments_.size(); ++i)
      if (const ravel::Argument &given = workload.arguments[i]; given.type().rank() > 0)
        arguments_[i] = copies_.emplace(i, ravel::to(gpu_, given, layout_of(given))).first->second;
  }

  void run() const {
    const ravel::Result result = kernel_.launch(gpu_, arguments_);
    if (workload_.keep_result)
      workload_.keep_result(result);
  }

  void upload() {
    for (auto &[i, copy] : copies_)
      ravel::copy(workload_.arguments[i], copy);
  }

  /// A kernel of the suite either returns its result, or writes it to its last container.
  void download() const {
    if (!workload_.keep_result)
      ravel::copy(copies_.rbegin()->second, workload_.arguments[copies_.rbegin()->first]);
  }

private:
  ravel::Device gpu_;
  const Workload &workload_;
  ravel::Kernel kernel_;
  std::vector<ravel::Argument> arguments_;
  std::map<std::size_t, ravel::Array> copies_;
};

/// A hand-written peer, launched through the driver with nothing in between.
class PlacedPeer {
public:
  PlacedPeer(const ravel::Device &gpu, const CudaPeer &peer) : gpu_(gpu), stream_(ravel::native_stream(gpu)) {
    const std::string ptx = contents_of(peer_file(peer.file + ".ptx"));
    call_driver("cuModuleLoadDataEx", &module_, ptx.c_str(), 0U, nullptr, nullptr);
    for (const CudaLaunch &launch : peer.launches) {
      Step &step = steps_.emplace_back();
      call_driver("cuModuleGetFunction", &step.function, module_, launch.entry.c_str());
      for (std::size_t axis = 0; axis < launch.grid.block.size(); ++axis) {
        step.block[axis] = launch.grid.block[axis];
        step.grid[axis] = (launch.grid.threads[axis] + step.block[axis] - 1) / step.block[axis];
      }
      for (const CudaParameter &parameter : launch.parameters)
        step.words.push_back(parameter.pieces.empty() ? parameter.word : place(parameter));
      for (std::uint64_t &word : step.words)
        step.parameters.push_back(&word);
    }
    upload();
  }
  PlacedPeer(const PlacedPeer &) = delete;
  PlacedPeer &operator=(const PlacedPeer &) = delete;
  ~PlacedPeer() {
    gpu_.wait();
    call_driver("cuModuleUnload", module_);
  }

  void run() {
    if (result_)
      call_driver("cuMemsetD8Async", result_->address, std::uint8_t{0}, result_->host->pieces[0].size(), stream_);
    for (Step &step : steps_)
      if (launch_(step.function, step.grid[0], step.grid[1], step.grid[2], step.block[0], step.block[1], step.block[2],
                  0, stream_, step.parameters.data(), nullptr) != 0)
        throw std::runtime_error("a peer cannot be launched");
    if (result_)
      transfer(*result_, false);
  }

  void upload() const {
    for (const auto &[start, buffer] : buffers_)
      transfer(buffer, true);
  }

  void download() const {
    for (const auto &[start, buffer] : buffers_)
      if (buffer.host->may_change)
        transfer(buffer, false);
  }

private:
  using Launch = int(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                     void **);

  struct Step {
    void *function = nullptr;
    std::array<unsigned, 3> grid{1, 1, 1}, block{1, 1, 1};
    std::vector<std::uint64_t> words;
    std::vector<void *> parameters;
  };
  struct Buffer {
    const CudaParameter *host;
    ravel::Array owner;
    std::uint64_t address;
  };

  std::uint64_t place(const CudaParameter &parameter) {
    std::int64_t bytes = 0;
    for (const std::span<std::uint8_t> piece : parameter.pieces)
      bytes += std::ssize(piece);
    const ravel::Array owner = ravel::uninitialized(gpu_, ravel::Scalar::u8, {bytes});
    const Buffer fresh{&parameter, owner, reinterpret_cast<std::uint64_t>(owner.as_pointer<std::uint8_t>())};
    const Buffer &buffer = buffers_.emplace(parameter.pieces[0].data(), fresh).first->second;
    if (parameter.is_result)
      result_ = &buffer;
    return buffer.address;
  }

  void transfer(const Buffer &buffer, bool up) const {
    std::uint64_t address = buffer.address;
    for (const std::span<std::uint8_t> piece : buffer.host->pieces) {
      if (up)
        call_driver("cuMemcpyHtoDAsync_v2", address, piece.data(), piece.size(), stream_);
      else
        call_driver("cuMemcpyDtoHAsync_v2", piece.data(), address, piece.size(), stream_);
      address += piece.size();
    }
    call_driver("cuStreamSynchronize", stream_);
  }

  ravel::Device gpu_;
  void *stream_;
  Launch *launch_ = reinterpret_cast<Launch *>(driver_function("cuLaunchKernel"));
  void *module_ = nullptr;
  std::deque<Step> steps_;
  std::map<const void *, Buffer> buffers_; ///< by the host's memory, which launches may share
  const Buffer *result_ = nullptr;
};

/// A workload with its expected results.
struct Judge {
  explicit Judge(Workload given) : workload(std::move(given)), contest(settings, workload) { workload.reset(); }

  Settings settings;
  Workload workload;
  Contest contest;
};

template <class Placed>
Contender contender(std::string name, Role role, const std::shared_ptr<Judge> &judge, std::shared_ptr<Placed> placed) {
  const auto check = [=] {
    return judge->contest.is_right_after([&] {
      placed->upload();
      placed->run();
      placed->download();
    });
  };
  return {std::move(name), role, [=] { placed->run(); }, check};
}

} // namespace

GpuContest workload_contest(const ravel::Device &gpu, Workload workload) {
  const auto judge = std::make_shared<Judge>(std::move(workload));
  const Workload &w = judge->workload;
  GpuContest contest{
      w.items, {contender("Ravel", Role::ours, judge, std::make_shared<PlacedKernel>(gpu, w))}, {judge, &w}};
  for (const CudaPeer &peer : w.cuda)
    contest.contenders.push_back(
        exists(peer_file(peer.file + ".ptx"))
            ? contender(peer.file + ".cu", Role::peer, judge, std::make_shared<PlacedPeer>(gpu, peer))
            : Contender{.name = peer.file + ".cu", .skipped = "the target ravel-cuda-peers is not built"});
  if (w.traffic > 0)
    contest.contenders.push_back(device_copy(gpu, w.traffic));
  return contest;
}

Contender device_copy(const ravel::Device &gpu, std::int64_t traffic) {
  const ravel::Array both = ravel::zeros(gpu, ravel::Scalar::u8, {traffic});
  const std::size_t half = traffic / 2 / 256 * 256;
  return {"device copy", Role::limit,
          [both, half, from = both.as_pointer<std::uint8_t>(), stream = ravel::native_stream(gpu)] {
            call_driver("cuMemcpyDtoDAsync_v2", from + half, from, half, stream);
          }};
}

} // namespace bench
