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

struct Profile;

namespace detail {
class KernelCache;
struct Decisions;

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
  explicit Specialization(std::shared_ptr<const detail::Decisions> decisions) : decisions_(std::move(decisions)) {}

  std::string text(Stage stage) const;
  /// A report for people: what was compiled in, how each loop and access runs, and what makes it slow.
  std::string explain() const;

  const detail::Decisions &decisions() const { return *decisions_; }

private:
  std::shared_ptr<const detail::Decisions> decisions_;
};

/// A body that is specialized and compiled for each signature that it is launched with.
/// Threads may share a kernel, and copies of it share its compiled code.
class RAVEL_API Kernel {
public:
  /// `body` takes a `Value` for each parameter, or one `std::span<const Value>`, and may return a plain value.
  /// A body without captures is traced once per signature, and one with captures at each launch.
  /// A parameter written as "const n" is named n, and is specialized on its value as if that were a `ravel::constant`.
  template <class Body>
  Kernel(std::string name, std::vector<std::string> parameters, Body body, const Options &options = {},
         Location where = Here::current())
      : Kernel(std::move(name), std::move(parameters), erase(std::move(body), where), options) {}
  Kernel(std::string name, std::vector<std::string> parameters, detail::KernelBody body, const Options &options);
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

  /// Throws what a launch would throw before it runs anything. It generates no code.
  void check(Target target, std::span<const Argument> arguments) const;

  /// The same body with other options, and nothing compiled yet.
  Kernel with(const Options &options) const;
  const std::string &name() const;
  /// Their names, without any `const`.
  const std::vector<std::string> &parameters() const;
  const Options &options() const;
  /// How many times it has been compiled so far.
  std::size_t compilations() const;

private:
  friend RAVEL_API Profile profile(const Kernel &kernel, Device device, std::span<const Argument> arguments);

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
