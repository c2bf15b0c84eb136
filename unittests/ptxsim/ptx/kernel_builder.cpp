#include "ptx/kernel_builder.h"

#include "error.h"
#include "ptx/special_registers.h"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace ptxsim {
namespace {

template <class Map> void declare(Map &map, std::string_view name, typename Map::mapped_type value) {
  if (!map.emplace(name, std::move(value)).second)
    reject("'{}' is declared twice", name);
}

std::size_t round_up(std::size_t size, std::size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

} // namespace

std::size_t place_after(std::size_t &used, const Variable &variable) {
  const std::size_t offset = round_up(used, variable.alignment);
  used = offset + variable.size;
  return offset;
}

KernelBuilder::KernelBuilder(Kernel &kernel, const Variables &module_variables)
    : kernel(kernel), module_variables_(module_variables) {
  kernel.initial_registers.resize(first_special_slot);
  open_scope();
  for (const SpecialRegister &special : special_registers)
    declare_register(special.name, 32, std::nullopt);
  dynamic_shared_address_ = temporary();
}

void KernelBuilder::declare_register(std::string_view name, int bits, std::optional<std::uint64_t> count) {
  if (count)
    declare(scopes_.back().families, name, {bits, *count});
  else
    declare(scopes_.back().registers, name, {temporary(), bits});
}

void KernelBuilder::declare_variable(std::string_view name, Variable variable) {
  if (variable.space == Space::parameter) {
    variable.address = place_after(kernel.parameter_bytes, variable);
    kernel.parameters.push_back({*variable.address, variable.size});
  }
  declare(variables_, name, variable);
}

void KernelBuilder::declare_label(std::string_view name) { declare(labels_, name, kernel.code.size()); }

void KernelBuilder::declare_branch_table(std::string_view name, std::vector<std::string_view> labels) {
  declare(branch_tables_, name, std::move(labels));
}

std::optional<KernelBuilder::RegisterName> KernelBuilder::find_register(std::string_view name) {
  const std::size_t stem = name.find_last_not_of("0123456789") + 1;
  std::uint64_t number = all_bits;
  std::from_chars(name.data() + stem, name.data() + name.size(), number);
  for (Scope &scope : std::views::reverse(scopes_)) {
    if (const auto known = scope.registers.find(name); known != scope.registers.end())
      return known->second;
    // A member of a family gets its slot on first use, since compilers declare more than they need.
    const auto family = scope.families.find(name.substr(0, stem));
    if (family != scope.families.end() && number < family->second.count)
      return scope.registers[name] = {temporary(), family->second.bits};
  }
  return std::nullopt;
}

KernelBuilder::Symbol KernelBuilder::symbol(std::string_view name) {
  if (!variables_.contains(name)) {
    if (!module_variables_.contains(name))
      reject("'{}' is not declared", name);
    variables_[name] = module_variables_.at(name);
  }
  Variable &variable = variables_.at(name);
  if (variable.dynamic) {
    dynamic_shared_alignment_ = std::max(dynamic_shared_alignment_, variable.alignment);
    return {dynamic_shared_address_, Space::shared};
  }
  if (!variable.address)
    variable.address =
        place_after(variable.space == Space::shared ? kernel.static_shared_bytes : kernel.local_bytes, variable);
  return {constant(*variable.address), variable.space};
}

const std::vector<std::string_view> &KernelBuilder::branch_table(std::string_view name) const {
  if (!branch_tables_.contains(name))
    reject("'{}' is not a list of branch targets", name);
  return branch_tables_.at(name);
}

Slot KernelBuilder::temporary() {
  kernel.initial_registers.emplace_back();
  return kernel.initial_registers.size() - 1;
}

Slot KernelBuilder::constant(std::uint64_t bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits);
  if (is_new) {
    entry->second = temporary();
    kernel.initial_registers.back() = {bits, 0};
  }
  return entry->second;
}

void KernelBuilder::emit(const Instruction &instruction, std::string_view target) {
  if (!target.empty())
    branches_.emplace_back(kernel.code.size(), target);
  kernel.code.push_back(instruction);
}

void KernelBuilder::finish() {
  for (const auto &[index, label] : branches_) {
    if (!labels_.contains(label))
      reject("the label '{}' is not declared", label);
    kernel.code[index].offset = static_cast<std::int64_t>(labels_.at(label) - index);
  }
  kernel.static_shared_bytes = round_up(kernel.static_shared_bytes, dynamic_shared_alignment_);
  kernel.initial_registers[dynamic_shared_address_] = {kernel.static_shared_bytes, 0};
}

} // namespace ptxsim
