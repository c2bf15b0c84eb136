// A kernel's cache of signatures, and the members of <ravel/kernel.h>.

#include "jit/launch/differences.h"
#include "jit/launch/signature.h"
#include "jit/launch/signature_table.h"
#include "jit/launch/stopwatch.h"
#include "kernels-ir/builder/trace.h"
#include "kernels-ir/pipeline.h"
#include "lib/diagnostics.h"
#include "lib/scratch.h"
#include "lib/write_marks.h"

#include <ravel/inspect.h>

#include <llvm/ADT/SmallVector.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ravel {

using namespace jit;

namespace {

constexpr int changes_before_warning = 8;

/// The target, then for each argument its layout and how it is passed, then the constants, then a capturing body's IR.
using SignatureKey = llvm::SmallVector<std::int64_t, 64>;

std::ptrdiff_t types_size(std::span<const Argument> arguments) { return 1 + std::ssize(arguments); }

void append_text(SignatureKey &key, const std::string &text) {
  const std::size_t before = key.size();
  key.resize(before + divide_up(std::ssize(text), 8));
  std::memcpy(&key[before], text.data(), text.size());
}

constexpr std::string_view constant_prefix = "const ";

std::vector<std::string> names_of(std::vector<std::string> declared) {
  for (std::string &parameter : declared)
    if (parameter.starts_with(constant_prefix))
      parameter.erase(0, constant_prefix.size());
  return declared;
}

} // namespace

class detail::KernelCache {
public:
  KernelCache(std::string kernel_name, std::vector<std::string> declared_parameters, KernelBody kernel_body,
              const Options &options)
      : name(std::move(kernel_name)), declared(std::move(declared_parameters)), parameters(names_of(declared)),
        body(std::move(kernel_body)), shared{options},
        settles_constants_(!options.bake_constants || declared != parameters) {}

  /// Calls `use(signature, arguments)` with constants and mirrors settled, and names this kernel and its arguments in
  /// any error.
  template <class Use> auto with_signature(Target target, std::span<const Argument> arguments, const Use &use) {
    try {
      if (arguments.size() != parameters.size())
        fail(Fault::argument_count, fmt::format("it takes {} ({}), but got {}", counted(parameters.size(), "argument"),
                                                fmt::join(parameters, ", "), arguments.size()));
      if (!settles_constants_ && std::ranges::none_of(arguments, &Argument::write_marks))
        return use_signature(target, arguments, use);
      Scratch<512> scratch;
      const std::pmr::vector<Argument> settled = settle(arguments, &scratch);
      return use_signature(target, settled, use);
    } catch (const Error &error) {
      if (!error.kernel().empty())
        throw;
      std::vector<Type> types;
      for (const Argument &argument : arguments)
        types.push_back(argument.type());
      throw attribute(error.diagnostics(), name, parameters, types);
    }
  }

  const std::string name;
  const std::vector<std::string> declared;
  const std::vector<std::string> parameters;
  const KernelBody body;
  Signature::Owner shared;

private:
  /// What the latest new signature was made from.
  struct Previous {
    std::vector<std::int64_t> types;
    std::shared_ptr<Signature> signature;
  };

  std::pmr::vector<Argument> settle(std::span<const Argument> arguments, std::pmr::memory_resource *memory) const {
    std::pmr::vector<Argument> settled(memory);
    settled.reserve(arguments.size());
    for (int i = 0; i < std::ssize(arguments); ++i) {
      const bool is_declared = declared[i].starts_with(constant_prefix);
      if (is_declared && arguments[i].type().kind() != Kind::scalar)
        throw Error(located({.fault = Fault::type,
                             .reason = "is a const parameter, which takes a number or a bool",
                             .advice = "pass a scalar, or declare the parameter without const",
                             .argument = i + 1,
                             .path = parameters[i]},
                            body.where));
      settled.push_back(for_kernel(arguments[i])
                            .as_constant(shared.options.bake_constants && (is_declared || arguments[i].is_constant())));
    }
    return settled;
  }

  template <class Use> auto use_signature(Target target, std::span<const Argument> arguments, const Use &use) {
    SignatureKey key;
    key.resize_for_overwrite(types_size(arguments));
    key[0] = target.sm * 256 + static_cast<int>(target.isa);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument &argument = arguments[i];
      // A layout's address is aligned, which leaves its low bits for flags.
      key[1 + i] = address_of(&argument.layout_tree()) + (argument.is_constant() ? 2 : argument.is_read_only()) +
                   4 * (argument.array() && is_device_array(argument));
      if (argument.is_constant())
        key.push_back(constant_word(argument));
    }
    if (Signature *lasting = body.captures ? nullptr : signatures_.find_lasting(key))
      return use(*lasting, arguments);
    return use(*find_or_trace(key, target, arguments), arguments);
  }

  std::shared_ptr<Signature> find_or_trace(SignatureKey &key, Target target, std::span<const Argument> arguments) {
    if (std::shared_ptr<Signature> known = body.captures ? nullptr : signatures_.find(key))
      return known;

    // One thread traces while the others wait for its result. The lock is recursive since a body may launch kernels.
    const std::lock_guard lock(tracing_);
    std::optional<Function> traced;
    const auto trace = [&] { return tidy(trace_kernel(name, parameters, body, arguments, shared.options)); };
    if (body.captures)
      append_text(key, print(traced.emplace(trace())));
    if (std::shared_ptr<Signature> known = signatures_.find(key))
      return known;
    const auto signature = std::make_shared<Signature>(traced ? std::move(*traced) : trace(), arguments, target, shared,
                                                       previous_.signature.get());
    signatures_.insert(key, signature);
    note_change({{key.begin(), key.begin() + types_size(arguments)}, signature});
    return signature;
  }

  /// New types are what a kernel is for. New code for the same types, again and again, is usually a mistake.
  void note_change(const Previous &latest) {
    const Previous before = std::exchange(previous_, latest);
    if (before.types != latest.types || ++changes_ != changes_before_warning)
      return;
    const std::span<const Passing> now = latest.signature->arguments();
    const auto constant =
        std::ranges::mismatch(now, before.signature->arguments(), {}, &Passing::constant, &Passing::constant).in1;
    const std::string cause =
        constant != now.end()
            ? fmt::format("the constant '{}' keeps changing", parameters[constant - now.begin()])
            : capture_difference(before.signature->traced(), latest.signature->traced(), "keeps changing");
    warn(fmt::format("kernel '{}' has been recompiled {} times because {}; pass it as a plain argument", name, changes_,
                     cause));
  }

  const bool settles_constants_;

  SignatureTable signatures_;

  std::recursive_mutex tracing_;
  Previous previous_;
  int changes_ = 0;
};

Kernel::Kernel(std::string name, std::vector<std::string> parameters, KernelBody body, const Options &options)
    : cache_(std::make_shared<KernelCache>(std::move(name), std::move(parameters), std::move(body), options)) {}

Result Kernel::launch(Device device, std::span<const Argument> arguments) const {
  return cache_->with_signature(
      device.target(), arguments,
      [&](Signature &signature, std::span<const Argument> settled) { return signature.launch(device, settled); });
}

Specialization Kernel::specialize_for(Target target, std::span<const Argument> arguments) const {
  return Specialization(cache_->with_signature(target, arguments, std::mem_fn(&Signature::specialize)));
}

void Kernel::check(Target target, std::span<const Argument> arguments) const {
  cache_->with_signature(target, arguments, std::mem_fn(&Signature::check));
}

Kernel Kernel::with(const Options &options) const { return {cache_->name, cache_->declared, cache_->body, options}; }
const std::string &Kernel::name() const { return cache_->name; }
const std::vector<std::string> &Kernel::parameters() const { return cache_->parameters; }
const Options &Kernel::options() const { return cache_->shared.options; }
std::size_t Kernel::compilations() const { return cache_->shared.compilations; }

Profile profile(const Kernel &kernel, Device device, std::span<const Argument> arguments) {
  Profile result{.subject = {kernel.name(), device.name()}};
  const std::size_t compilations = kernel.compilations();
  device.wait();
  const Stopwatch watch;
  kernel.cache_->with_signature(device.target(), arguments,
                                [&](Signature &signature, std::span<const Argument> settled) {
                                  result.trace = watch.seconds();
                                  signature.profile(device, settled, result);
                                });
  result.compiled = kernel.compilations() != compilations;
  return result;
}

std::string Specialization::text(Stage stage) const {
  const Variant &variant = *decisions_->variant;
  if (stage == Stage::ir || stage == Stage::leaf_ir)
    return print(stage == Stage::ir ? *variant.traced : variant.program->function);
  if (stage != Stage::llvm && (stage == Stage::ptx) != variant.program->target.is_gpu())
    fail(Fault::unsupported, stage == Stage::ptx ? "a CPU target has no PTX" : "a CUDA target has PTX, not assembly",
         "Stage::ptx goes with Target::cuda, and Stage::assembly with Target::cpu");
  return variant.executable->text(stage == Stage::llvm ? Output::llvm_ir : Output::assembly);
}

} // namespace ravel
