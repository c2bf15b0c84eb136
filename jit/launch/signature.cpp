#include "jit/launch/signature.h"

#include "jit/cpu/cpu.h"
#include "jit/cuda/cuda.h"
#include "jit/launch/differences.h"
#include "jit/launch/inputs.h"
#include "jit/launch/print_log.h"
#include "jit/launch/stopwatch.h"
#include "jit/transfer/raw_pointers.h"
#include "kernels-ir/pipeline.h"
#include "lib/diagnostics.h"

#include <ravel/inspect.h>

#include <llvm/ADT/SmallVector.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel::jit {
namespace {

/// Past this many, a launch with new answers takes the variant that assumes nothing. That one may group the operands of
/// a reduction in another way, so with floats the result would depend on the launches before.
std::size_t most_variants(const Function &function) {
  const bool reduces_floats = std::ranges::any_of(function.ops, [&](const Op &op) {
    return op.code == Code::reduction &&
           std::ranges::any_of(op.variables(), [&](Id id) { return is_float(function[id].type); });
  });
  return reduces_floats ? std::numeric_limits<std::size_t>::max() : 8;
}

std::vector<LeafUse> borrowed_leaves(const Usage &usage, std::span<const Argument> arguments) {
  std::vector<LeafUse> uses;
  for (const auto &[leaf, use] : usage.leaves)
    if (!goes_by_value(arguments[leaf.argument].type()))
      uses.push_back({leaf.argument, leaf.node, use.written, arguments[leaf.argument].array() != nullptr});
  for (int i = 0; i < std::ssize(arguments); ++i)
    for_each_node(arguments[i].layout_tree(), [&](const LayoutNode &node) {
      if (has_borrowed_offsets(node) && !usage.reached[i].empty() && usage.reached[i][node.number])
        uses.push_back({i, &node, false});
    });
  return uses;
}

/// Only a caller who keeps all containers on the device expects to hear of a failure later.
bool may_be_asynchronous(std::span<const Argument> arguments) {
  return std::ranges::any_of(arguments, is_device_array) && std::ranges::all_of(arguments, [](const Argument &each) {
           return is_device_array(each) || goes_by_value(each.type());
         });
}

std::pair<std::shared_ptr<const Executable>, bool> compile_for_cpu(const std::shared_ptr<const Program> &program) {
  const auto [object, is_from_disk] = object_for(*program);
  return {cpu_executable(program, object), is_from_disk};
}

/// The site that tells where a node's memory is, if it has any.
const Site &site_of(const LayoutNode &node) { return node.is_leaf() || node.pointer ? node.site : node.start.site; }

} // namespace

/// What one launch has found out about its arguments.
struct Signature::Call {
  explicit Call(std::span<const Argument> arguments) {
    for (const Argument &argument : arguments)
      data.emplace_back(argument);
  }

  llvm::SmallVector<Data, 16> data;
  llvm::SmallVector<std::int64_t, 64> inputs;
  /// To the analysis's questions, then whether each stride is 1.
  llvm::SmallVector<std::uint8_t, 256> answers;
  std::map<Path, Path> same_as;
};

Signature::Signature(Function tidied, std::span<const Argument> arguments, Target target, Owner &owner,
                     const Signature *previous)
    : traced_(std::make_shared<Function>(std::move(tidied))), target_(target), owner_(owner),
      analysis_(prepare(*traced_)), staging_(plan_staging(analysis_.usage, arguments, target)),
      stages_any_(std::ranges::any_of(staging_, [](const auto &plan) { return plan.has_value(); })),
      waits_(stages_any_ || traced_->result_type || !traced_->printed.empty() || !may_be_asynchronous(arguments)),
      borrowed_leaves_(borrowed_leaves(analysis_.usage, arguments)), overlaps_(borrowed_leaves_),
      buffer_uses_(analysis_.usage, arguments), most_variants_(most_variants(analysis_.function)) {
  for (int i = 0; i < std::ssize(arguments); ++i) {
    types_.push_back(arguments[i].type());
    arguments_.push_back({&arguments[i].layout_tree(), arguments[i].is_read_only(), is_device_array(arguments[i]),
                          arguments[i].is_constant() ? std::optional(constant_word(arguments[i])) : std::nullopt});
    const std::vector<bool> &reached = analysis_.usage.reached[i];
    if (reached.empty())
      continue;
    for_each_node(arguments[i].layout_tree(), [&](const LayoutNode &node) {
      if (!reached[node.number])
        return;
      if (arguments_[i].on_device && site_of(node).slot >= 0)
        in_arrays_.push_back({i, &node});
      if (!arguments[i].array() && is_raw_pointer(node))
        raw_pointers_.push_back({i, &node});
      for (int axis = 0; axis < std::ssize(node.strides) && !node.nested && !staging_[i]; ++axis)
        if (node.strides[axis].source != Word::Source::constant)
          strides_.push_back({{i, &node}, axis});
    });
  }
  if (target.is_gpu())
    item_counts_ = ItemCounts(analysis_.usage, arguments, staging_);
  if (previous)
    causes_ = differences_from(*previous);
}

template <class Finished>
Result Signature::run(const Device &device, std::span<const Argument> arguments, const Finished &finished) {
  Call call(arguments);
  if (!in_arrays_.empty())
    check_memory_spaces(call, device);
  examine(call);
  const LastLaunch::Facts facts{call.inputs, std::span(call.answers).subspan(analysis_.question_count())};
  const Variant *known = call.same_as.empty() ? last_launch_.variant_for(facts) : nullptr;
  if (!known)
    analyse(call);
  finished(&Profile::run, nullptr);
  const Variant &variant = known ? *known : *variant_for(call);
  if (!known && call.same_as.empty())
    last_launch_.remember(facts, variant);
  finished(&Profile::compile, &variant);
  if (!stages_any_) {
    Result result = execute(variant, device, arguments, call.inputs, call.data);
    finished(&Profile::run, &variant);
    return result;
  }

  Staging staging(staging_, analysis_, call.data, call.inputs, call.same_as, device.stream());
  auto placed = call.data;
  for (int i = 0; i < std::ssize(arguments); ++i)
    if (staging_[i])
      placed[i] = staging.on_device(i);
  finished(&Profile::upload, &variant);
  Result result = execute(variant, device, arguments, call.inputs, placed);
  finished(&Profile::run, &variant);
  staging.write_back();
  finished(&Profile::download, &variant);
  return result;
}

Result Signature::execute(const Variant &variant, const Device &device, std::span<const Argument> arguments,
                          std::span<const std::int64_t> examined, std::span<const Data> placed) const {
  const Program &program = *variant.program;
  // The inputs that were examined come first, and the rest are addresses in the data where it is now.
  llvm::SmallVector<std::int64_t, 128> words;
  words.resize_for_overwrite(program.word_count());
  std::fill_n(words.begin(), header_words, 0);
  const auto rest = std::ranges::copy(examined, words.begin() + program.first_input()).out;
  read_inputs(std::span(program.function.inputs).subspan(examined.size()), placed, {rest, words.end()});

  buffer_uses_.mark_writes(arguments);
  llvm::SmallVector<ByteAccess, 32> device_buffers;
  buffer_uses_.for_each_on_device(arguments, [&](const ByteAccess &access) { device_buffers.push_back(access); });
  const Launch launch{device, words, waits_, device_buffers, item_counts_.most(placed)};
  std::vector<std::int64_t> result = program.function.printed.empty()
                                         ? variant.executable->run(launch)
                                         : run_and_print(program, *variant.executable, launch);
  const std::optional<Type> &result_type = program.function.result_type;
  return result_type ? Result(*result_type, std::move(result)) : Result();
}

Result Signature::launch(const Device &device, std::span<const Argument> arguments) {
  return run(device, arguments, [](double Profile::*, const Variant *) {});
}

void Signature::profile(Device device, std::span<const Argument> arguments, Profile &profile) {
  const std::size_t known = variants_.size();
  Stopwatch watch;
  profile.result = run(device, arguments, [&](double Profile::*phase, const Variant *variant) {
    if (phase == &Profile::compile) {
      variant->executable->load(device);
      profile.from_disk = variant->is_from_disk && variants_.size() != known;
    }
    device.wait();
    profile.*phase += watch.lap();
  });
}

std::shared_ptr<const Decisions> Signature::specialize(std::span<const Argument> arguments) {
  Call call(arguments);
  examine(call);
  analyse(call);
  // First, since it withdraws the answers if there are too many variants.
  const std::shared_ptr<const Variant> &variant = variant_for(call);
  variant->executable->load_ahead();
  Decisions decisions{.variant = variant,
                      .analysis = {shared_from_this(), &analysis_},
                      .assumptions = analysis_.assumptions(call.answers),
                      .arguments = arguments_,
                      .same_as = call.same_as,
                      .traffic = Staging::foresee(staging_, analysis_, call.data, call.inputs, call.same_as)};
  for (std::size_t i = 0; i < strides_.size(); ++i)
    if (call.answers[analysis_.question_count() + i] != 0)
      decisions.unit_strides.push_back(strides_[i]);
  return std::make_shared<Decisions>(std::move(decisions));
}

void Signature::check(std::span<const Argument> arguments) const {
  Call call(arguments);
  // A GPU target does not say which GPU.
  if (!target_.is_gpu())
    check_memory_spaces(call, cpu());
  examine(call);
  analyse(call);
}

void Signature::check_memory_spaces(const Call &call, const Device &device) const {
  std::vector<Diagnostic> faults;
  for (const Path &path : in_arrays_)
    if (const MemorySpace &space = call.data[path.argument].space_of(site_of(*path.node)); &space != &device.memory())
      faults.push_back(
          about(path, {.fault = Fault::memory_space,
                       .reason = fmt::format("is on {}, but the kernel is launched on {}", space.name(), device.name()),
                       .advice = "move it there with ravel::to"}));
  throw_all(std::move(faults));
}

void Signature::examine(Call &call) const {
  const Function &function = analysis_.function;
  for (const Path &path : raw_pointers_)
    if (std::optional<Diagnostic> fault = find_device_pointer(call.data[path.argument], *path.node))
      throw Error(about(path, std::move(*fault)));
  std::vector<Diagnostic> faults;
  for (int i = 0; i < std::ssize(call.data); ++i)
    if (call.data[i].layout().needs_structure_check)
      for (Diagnostic &fault : check_structure(call.data[i], function.parameters[i]))
        faults.emplace_back(std::move(fault)).argument = i + 1;
  if (!faults.empty())
    throw Error(std::move(faults));

  call.inputs.resize_for_overwrite(function.inputs.size());
  read_inputs(function.inputs, call.data, call.inputs);
  if (const std::vector<Overlap> overlaps = overlaps_.find(call.data); !overlaps.empty())
    find_aliases(overlaps, call);
  call.answers.resize_for_overwrite(analysis_.question_count());
  for (const auto &[array, axis] : strides_)
    call.answers.push_back(call.data[array.argument].stride(*array.node, call.data[array.argument].root(), axis) == 1);
}

void Signature::analyse(Call &call) const {
  analysis_.answer(call.inputs, std::span(call.answers).first(analysis_.question_count()));
}

void Signature::find_aliases(std::span<const Overlap> overlaps, Call &call) const {
  const auto path_of = [&](int use) { return Path{borrowed_leaves_[use].argument, borrowed_leaves_[use].leaf}; };
  for (const Overlap &overlap : overlaps) {
    const bool first_is_written = borrowed_leaves_[overlap.first].written;
    const Path written = path_of(first_is_written ? overlap.first : overlap.second);
    const Path other = path_of(first_is_written ? overlap.second : overlap.first);
    if (overlap.very_same && analysis_.may_share_memory(written, other, call.inputs))
      continue;
    const std::string other_path = analysis_.function.text_of(other);
    const char *part = other.node->is_leaf() ? "" : "the offsets of ";
    Diagnostic fault{
        .fault = Fault::overlap,
        .reason =
            written == other ? "has elements that share memory"
            : overlap.very_same
                ? fmt::format("is the same memory as {}, and iterations touch more than their own index", other_path)
                : fmt::format("shares memory with {}{}", part, other_path),
        .advice = written == other ? "write to an array with no stride of 0 and no repeated rows"
                                   : "pass a copy of one of them",
        .other_path = other_path,
        .use = "written"};
    throw Error(located(about(written, std::move(fault)), analysis_.usage.leaves.at(written).where));
  }
  // Each written leaf is paired with all of its twins, so the first written one of a set can stand for it.
  for (const Overlap &overlap : overlaps)
    for (const auto &[leaf, owner] :
         {std::pair(overlap.first, overlap.second), std::pair(overlap.second, overlap.first)})
      if (borrowed_leaves_[owner].written && (!borrowed_leaves_[leaf].written || owner < leaf)) {
        Path &stand_in = call.same_as.try_emplace(path_of(leaf), path_of(owner)).first->second;
        stand_in = std::min(stand_in, path_of(owner));
      }
}

const Signature::Compiled *Signature::find_variant(Call &call) const {
  const auto fits = [&](const Compiled &each) {
    return std::ranges::equal(each.answers, call.answers) && each.same_as == call.same_as;
  };
  if (const Compiled *found = variants_.find(fits); found || variants_.size() < most_variants_)
    return found;
  std::ranges::fill(call.answers, 0);
  return variants_.find(fits);
}

const std::shared_ptr<const Variant> &Signature::variant_for(Call &call) {
  if (const Compiled *found = find_variant(call))
    return found->variant;
  const std::lock_guard lock(compiling_);
  if (const Compiled *found = find_variant(call))
    return found->variant;
  const Compiled &added = variants_.add({{call.answers.begin(), call.answers.end()}, call.same_as, compile(call)});
  ++owner_.compilations;
  return added.variant;
}

std::shared_ptr<const Variant> Signature::compile(const Call &call) const {
  Placement placement{{}, {}, call.same_as, owner_.options.bounds_checks};
  for (int i = 0; i < std::ssize(call.data); ++i)
    placement.layouts.push_back(staging_[i] ? staging_[i]->layout : &call.data[i].layout());
  for (std::size_t i = 0; i < strides_.size(); ++i)
    if (const auto &[array, axis] = strides_[i]; call.answers[analysis_.question_count() + i] != 0)
      placement.layouts[array.argument] =
          &with_unit_stride(*placement.layouts[array.argument], array.node->number, axis);
  for (const auto &[leaf, use] : analysis_.usage.leaves)
    if (use.written || call.same_as.contains(leaf))
      placement.written.insert(leaf);

  const auto program = std::make_shared<const Program>(
      ir::specialize(analysis_.function, analysis_.assumptions(call.answers), placement, target_, owner_.options),
      types_, target_, owner_.options);
  const auto [executable, is_from_disk] =
      target_.is_gpu() ? compile_for_cuda(*program, item_counts_.bound_offsets()) : compile_for_cpu(program);
  return std::make_shared<Variant>(Variant{traced_, program, executable,
                                           variants_.size() == 0 ? causes_ : differences_from(variants_.newest(), call),
                                           is_from_disk});
}

std::vector<std::string> Signature::differences_from(const Signature &previous) const {
  std::vector<std::string> phrases = argument_differences(traced_->parameters, previous.arguments_, arguments_);
  if (previous.target_ != target_)
    phrases.push_back("the target was " + target_text(previous.target_));
  if (phrases.empty())
    phrases.push_back(capture_difference(*previous.traced_, *traced_, "changed"));
  return phrases;
}

std::vector<std::string> Signature::differences_from(const Compiled &previous, const Call &call) const {
  const Function &function = analysis_.function;
  std::vector<std::string> phrases =
      assumption_differences(function, analysis_.assumptions(previous.answers), analysis_.assumptions(call.answers));
  for (std::size_t i = 0; i < strides_.size(); ++i)
    if (const std::size_t at = analysis_.question_count() + i; call.answers[at] != previous.answers[at])
      phrases.push_back(fmt::format("the stride of axis {} of {} is {} 1", strides_[i].axis,
                                    function.text_of(strides_[i].array), call.answers[at] != 0 ? "now" : "no longer"));
  if (call.same_as != previous.same_as)
    phrases.emplace_back("the arguments share memory in another way");
  return phrases;
}

Diagnostic Signature::about(const Path &path, Diagnostic diagnostic) const {
  diagnostic.argument = path.argument + 1;
  diagnostic.path = analysis_.function.text_of(path);
  return diagnostic;
}

} // namespace ravel::jit
