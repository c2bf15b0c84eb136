#pragma once

#include <ravel/argument.h>
#include <ravel/control.h>
#include <ravel/device.h>
#include <ravel/options.h>
#include <ravel/result.h>

#include <array>
#include <functional>
#include <memory>

namespace ravel {

enum class Stage : std::uint8_t {
  ir,       ///< Ravel's typed IR, as traced: the same for every layout and target
  leaf_ir,  ///< Ravel's IR with layouts applied and the checks that this launch proves removed
  llvm,     ///< optimized LLVM IR
  assembly, ///< for a CPU target
  ptx,      ///< for a CUDA target
};

namespace detail {
class KernelCache;
class Variant;

struct KernelBody {
  std::function<std::optional<Value>(Values)> trace;
  bool captures;
  Location where;
};

template <class... T>
concept HostData = (!std::is_base_of_v<Traced, std::remove_cvref_t<T>> && ...);
} // namespace detail

/// A kernel compiled for one target and one set of arguments, for reading.
class RAVEL_API Specialization {
public:
  explicit Specialization(std::shared_ptr<const detail::Variant> variant) : variant_(std::move(variant)) {}

  std::string text(Stage stage) const;

private:
  std::shared_ptr<const detail::Variant> variant_;
};

/// A body that is specialized and compiled for each signature that it is launched with.
/// Threads may share a kernel, and copies of it share its compiled code.
class RAVEL_API Kernel {
public:
  /// `body` takes a `Value` for each parameter, or one `std::span<const Value>`, and may return a plain value.
  /// A body without captures is traced once per signature, and one with captures at each launch.
  template <class Body>
  Kernel(std::string name, std::vector<std::string> parameters, Body body, Options options = {},
         Location where = Here::current())
      : Kernel(std::move(name), std::move(parameters), erase(std::move(body), where), options) {}
  Kernel(std::string name, std::vector<std::string> parameters, detail::KernelBody body, Options options);
  // No move operations, so that a Kernel can always be launched.
  Kernel(const Kernel &) = default;
  Kernel &operator=(const Kernel &) = default;

  template <class... T>
    requires detail::HostData<T...>
  Result operator()(Device device, T &&...arguments) const {
    return launch(device, std::array<Argument, sizeof...(T)>{Argument(std::forward<T>(arguments))...});
  }

  /// Validates and compiles as a launch with these arguments would, and runs nothing. It needs no device.
  template <class... T>
    requires detail::HostData<T...>
  Specialization specialize(Target target, T &&...arguments) const {
    return specialize_for(target, std::array<Argument, sizeof...(T)>{Argument(std::forward<T>(arguments))...});
  }

  // The same two, for a number of arguments that is known only at run time.
  Result launch(Device device, std::span<const Argument> arguments) const;
  Specialization specialize_for(Target target, std::span<const Argument> arguments) const;

  /// The same body with other options, and nothing compiled yet.
  Kernel with(Options options) const;
  const std::string &name() const;
  /// How many times it has been compiled so far.
  std::size_t compilations() const;

private:
  template <class Body> static detail::KernelBody erase(Body body, Location where) {
    auto trace = [body = std::move(body), where](detail::Values values) mutable -> std::optional<Value> {
      if constexpr (std::is_void_v<decltype(detail::call_with(body, values, where))>) {
        detail::call_with(body, values, where);
        return std::nullopt;
      } else {
        return Operand(detail::call_with(body, values, where), where).value;
      }
    };
    return {std::move(trace), !std::is_empty_v<Body> && !std::is_pointer_v<Body>, where};
  }

  std::shared_ptr<detail::KernelCache> cache_;
};

} // namespace ravel
