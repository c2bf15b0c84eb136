// A kernel's cache of signatures, and the members of <ravel/kernel.h>.

#include "jit/launch/signature.h"
#include "kernels-ir/builder/trace.h"
#include "kernels-ir/ir/fold.h"
#include "kernels-ir/pipeline.h"
#include "lib/diagnostics.h"
#include "lib/scratch.h"

#include <ravel/kernel.h>

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace ravel {

using namespace jit;

namespace {

/// The least recently used is dropped beyond this, so that a capture that always changes cannot fill memory.
constexpr std::size_t most_signatures = 256;
constexpr int changes_before_warning = 8;

/// The target, then for each argument its layout and how it is passed, then the constants, then a capturing body's IR.
using SignatureKey = std::pmr::string;

void append(SignatureKey &key, std::int64_t word) { key.append(reinterpret_cast<const char *>(&word), sizeof word); }

std::int64_t constant_word(const Argument &argument) {
  return load_word(address_of(argument.object()), argument.type().scalar());
}

} // namespace

class detail::KernelCache {
public:
  KernelCache(std::string kernel_name, std::vector<std::string> parameter_names, KernelBody kernel_body,
              const Options &kernel_options)
      : name(std::move(kernel_name)), parameters(std::move(parameter_names)), body(std::move(kernel_body)),
        options(kernel_options) {}

  /// Calls `use(signature)`, and names this kernel and its arguments in any error.
  template <class Use> auto with_signature(Target target, std::span<const Argument> arguments, const Use &use) {
    try {
      if (arguments.size() != parameters.size())
        fail(Fault::argument_count, fmt::format("it takes {} ({}), but got {}", counted(parameters.size(), "argument"),
                                                fmt::join(parameters, ", "), arguments.size()));
      return use(*signature_for(target, arguments));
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
  const std::vector<std::string> parameters;
  const KernelBody body;
  const Options options;
  std::atomic<std::size_t> compilations = 0;

private:
  struct Entry {
    std::shared_ptr<Signature> signature;
    std::uint64_t last_use;
  };

  /// What the latest new signature was made from.
  struct Previous {
    std::string types;
    std::vector<std::int64_t> constants;
    std::shared_ptr<Signature> signature;
  };

  std::shared_ptr<Signature> signature_for(Target target, std::span<const Argument> arguments) {
    Scratch<512> scratch;
    SignatureKey key(&scratch);
    key.reserve(8 * (1 + 2 * arguments.size()));
    append(key, target.sm * 256 + static_cast<int>(target.isa));
    // A layout's address is aligned, which leaves its low bits for flags.
    for (const Argument &argument : arguments)
      append(key, address_of(&argument.layout_tree()) + argument.is_read_only() + 2 * argument.is_constant() +
                      4 * is_device_array(argument));
    const std::size_t types_size = key.size();
    for (const Argument &argument : arguments)
      if (argument.is_constant())
        append(key, constant_word(argument));
    if (std::shared_ptr<Signature> known = body.captures ? nullptr : find(key))
      return known;

    // One thread traces while the others wait for its result. The lock is recursive since a body may launch kernels.
    const std::lock_guard lock(tracing_);
    std::optional<Function> traced;
    const auto trace = [&] { return tidy(trace_kernel(name, parameters, body, arguments, options)); };
    if (body.captures)
      key += print(traced.emplace(trace()));
    if (std::shared_ptr<Signature> known = find(key))
      return known;
    const auto signature =
        std::make_shared<Signature>(traced ? std::move(*traced) : trace(), arguments, target, options, compilations);
    insert(key, signature);
    note_change({std::string(key.substr(0, types_size)), {}, signature}, arguments);
    return signature;
  }

  std::shared_ptr<Signature> find(const SignatureKey &key) {
    const std::lock_guard lock(mutex_);
    const auto found = signatures_.find(key);
    if (found == signatures_.end())
      return nullptr;
    found->second.last_use = ++clock_;
    return found->second.signature;
  }

  void insert(const SignatureKey &key, const std::shared_ptr<Signature> &signature) {
    const std::lock_guard lock(mutex_);
    if (signatures_.size() == most_signatures)
      signatures_.erase(
          std::ranges::min_element(signatures_, {}, [](const auto &entry) { return entry.second.last_use; }));
    signatures_.emplace(key, Entry{signature, ++clock_});
  }

  /// New types are what a kernel is for. New code for the same types, again and again, is usually a mistake.
  void note_change(Previous latest, std::span<const Argument> arguments) {
    for (const Argument &argument : arguments)
      latest.constants.push_back(argument.is_constant() ? constant_word(argument) : 0);
    const Previous before = std::exchange(previous_, latest);
    if (before.types != latest.types || ++changes_ != changes_before_warning)
      return;
    const auto constant = std::ranges::mismatch(latest.constants, before.constants).in1;
    const std::string cause =
        constant != latest.constants.end()
            ? fmt::format("the constant '{}' keeps changing", parameters[constant - latest.constants.begin()])
            : describe_difference(before.signature->traced(), latest.signature->traced());
    warn(fmt::format("kernel '{}' has been recompiled {} times because {}; pass it as a plain argument", name, changes_,
                     cause));
  }

  static std::string describe_difference(const Function &before, const Function &now) {
    const auto [was, is] = std::ranges::mismatch(
        before.ops, now.ops, [](const Op &a, const Op &b) { return a.code == b.code && a.value == b.value; });
    if (was == before.ops.end() || is == now.ops.end())
      return "something that its body captures keeps changing";
    const bool are_numbers = was->code == Code::constant && is->code == Code::constant;
    return fmt::format("a captured value that is used at {}:{} keeps changing{}", is->where.file, is->where.line,
                       are_numbers ? fmt::format(" (from {} to {})", number_text(was->type, was->value),
                                                 number_text(is->type, is->value))
                                   : "");
  }

  std::mutex mutex_;
  std::unordered_map<SignatureKey, Entry> signatures_;
  std::uint64_t clock_ = 0;

  std::recursive_mutex tracing_;
  Previous previous_;
  int changes_ = 0;
};

Kernel::Kernel(std::string name, std::vector<std::string> parameters, KernelBody body, Options options)
    : cache_(std::make_shared<KernelCache>(std::move(name), std::move(parameters), std::move(body), options)) {}

Result Kernel::launch(Device device, std::span<const Argument> arguments) const {
  return cache_->with_signature(device.target(), arguments,
                                [&](Signature &signature) { return signature.launch(device, arguments); });
}

Specialization Kernel::specialize_for(Target target, std::span<const Argument> arguments) const {
  return Specialization(
      cache_->with_signature(target, arguments, [&](Signature &signature) { return signature.specialize(arguments); }));
}

Kernel Kernel::with(Options options) const { return {cache_->name, cache_->parameters, cache_->body, options}; }
const std::string &Kernel::name() const { return cache_->name; }
std::size_t Kernel::compilations() const { return cache_->compilations; }

std::string Specialization::text(Stage stage) const {
  if (stage == Stage::ir || stage == Stage::leaf_ir)
    return print(stage == Stage::ir ? *variant_->traced : variant_->program->function);
  if (stage != Stage::llvm && (stage == Stage::ptx) != variant_->program->target.is_gpu())
    fail(Fault::unsupported, stage == Stage::ptx ? "a CPU target has no PTX" : "a CUDA target has PTX, not assembly",
         "Stage::ptx goes with Target::cuda, and Stage::assembly with Target::cpu");
  return variant_->executable->text(stage == Stage::llvm ? Output::llvm_ir : Output::assembly);
}

} // namespace ravel
