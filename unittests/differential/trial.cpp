#include "unittests/differential/trial.h"

#include "kernels-ir/builder/trace.h"
#include "unittests/differential/placed_argument.h"
#include "unittests/differential/reference/interpreter.h"

#include <ravel/language.h>

#include <fmt/format.h>

namespace ravel::differential {
namespace {

using namespace detail;

std::string difference(const std::string &what, Scalar type, Bits found, Bits expected) {
  return fmt::format("{} is {}, not {}", what, text_of(type, {found}), text_of(type, {expected}));
}

void append_scalars(Type type, std::vector<Scalar> &scalars) {
  if (type.kind() == Kind::scalar)
    scalars.push_back(type.scalar());
  for (std::int64_t k = 0; type.rank() > 0 && k < type.length(); ++k)
    append_scalars(type.element(), scalars);
  for (const Field &field : type.fields())
    append_scalars(field.type, scalars);
}

class Trial {
public:
  explicit Trial(const Case &test) : test_(test), module_(test.source, "test.rvl"), memory_(test.source.size()) {
    for (const Parameter &parameter : test.parameters) {
      const std::string &owner = owners_.emplace_back(parameter.same_as.empty() ? parameter.name : parameter.same_as);
      placed_.try_emplace(owner, parameter, memory_);
      expected_.try_emplace(owner, parameter.datum);
    }
    memory_.remember();
  }

  Finding run(const Device &device) {
    const Outcome outcome = run_interpreter();
    const Kernel kernel =
        module_.kernel("test", {.floats = test_.floats,
                                .bounds_checks = !test_.drops_bounds_checks || !outcome.failures.empty(),
                                .vectorize = test_.platform.vectorize,
                                .disk_cache = false});
    if (device.is_gpu() && !test_.platform.stages)
      for (auto &[name, placed] : placed_)
        placed.upload(device);
    Result result;
    bool has_failed = false;
    try {
      result = kernel.launch(device, arguments());
      device.wait();
    } catch (const Error &error) {
      if (error.fault() == Fault::overlap && placed_.size() < owners_.size())
        return {Verdict::refused};
      const bool is_check = error.fault() >= Fault::out_of_range && error.fault() <= Fault::assertion;
      if (!outcome.failures.contains({error.fault(), error.diagnostics().front().line}) &&
          !(outcome.failed_in_grid && is_check))
        return {Verdict::wrong_error, error.what()};
      has_failed = true;
    }
    if (!has_failed && !outcome.failures.empty())
      return {Verdict::differs, fmt::format("the check on line {} should fail", outcome.failures.begin()->second)};
    std::string reason = has_failed ? "" : compare_results(result, outcome.result);
    if (reason.empty())
      reason = compare_memory(has_failed);
    return {!reason.empty() ? Verdict::differs : has_failed ? Verdict::fails_alike : Verdict::agrees, reason};
  }

private:
  std::vector<Argument> arguments() const {
    std::vector<Argument> all;
    all.reserve(owners_.size());
    for (const std::string &owner : owners_)
      all.push_back(placed_.at(owner).argument());
    return all;
  }

  Outcome run_interpreter() {
    std::vector<std::string> names;
    std::vector<Datum *> data;
    for (const Parameter &parameter : test_.parameters) {
      data.push_back(&expected_.at(owners_[names.size()]));
      names.push_back(parameter.name);
    }
    const auto body = [&](Values values) { return module_.call("test", {values.begin(), values.end()}); };
    const ir::Function traced =
        ir::trace_kernel("test", names, {body, false, {}}, arguments(), {.floats = test_.floats});
    traced.walk([&](ir::Id, const ir::Op &op) {
      if ((op.code == ir::Code::store || op.code == ir::Code::update) && !traced.is_shared(op.path))
        written_.emplace(owners_[op.path.argument], op.path.node->number);
    });
    return interpret(traced, data);
  }

  static std::string compare_results(const Result &result, const std::vector<Bits> &expected) {
    std::vector<Scalar> types;
    if (result.has_value())
      append_scalars(result.type(), types);
    if (types.size() != expected.size())
      return fmt::format("the result has {} numbers, not {}", types.size(), expected.size());
    for (std::size_t i = 0; i < types.size(); ++i)
      if (!agree(types[i], result.leaves()[i], expected[i]))
        return difference(fmt::format("number {} of the result", i), types[i], result.leaves()[i], expected[i]);
    return {};
  }

  /// What was stored must be right, and every other byte as it was. After a failed check, any item of a field that the
  /// kernel writes may have changed.
  std::string compare_memory(bool has_failed) {
    std::string reason;
    for (const auto &entry : placed_) {
      const std::string &name = entry.first;
      entry.second.download();
      std::map<int, std::int64_t> seen;
      entry.second.for_each_leaf(
          expected_.at(name), [&](const LayoutNode &leaf, std::int64_t address, const Datum &datum) {
            const Scalar type = leaf.type.scalar();
            Bits found = 0;
            std::memcpy(&found, pointer_at(address), size_of(type));
            found = wrapped(type, found);
            const std::int64_t item = seen[leaf.number]++;
            const bool is_open = has_failed && written_.contains({name, leaf.number});
            if (reason.empty() && !is_open && !agree(type, found, datum.bits))
              reason = difference(fmt::format("item {} of {}{}", item, name, leaf.path), type, found, datum.bits);
            if (is_open || datum.was_stored)
              memory_.restore(address, size_of(type));
          });
    }
    if (const std::optional<std::int64_t> offset = memory_.find_change(); offset && reason.empty())
      return fmt::format("byte {} of a buffer has changed, and nothing was stored there", *offset);
    return reason;
  }

  const Case &test_;
  Module module_;
  test::GuardedMemory memory_;
  std::vector<std::string> owners_; ///< of each parameter's data
  std::map<std::string, PlacedArgument> placed_;
  std::map<std::string, Datum> expected_;
  std::set<std::pair<std::string, int>> written_; ///< leaves, by owner and number
};

} // namespace

Finding run_trial(const Case &test) {
  try {
    const Device device = test.platform.is_gpu ? cuda() : cpu({.threads = test.threads, .isa = test.platform.isa});
    return Trial(test).run(device);
  } catch (const Error &error) {
    return {error.fault() == Fault::no_device ? Verdict::skipped : Verdict::wrong_error, error.what()};
  }
}

} // namespace ravel::differential
