#pragma once

#include "ptx/program.h"

#include <string_view>
#include <unordered_map>

namespace ptxsim {

struct Variable {
  Space space = Space::global;
  std::size_t size = 0, alignment = 1;
  bool dynamic = false;                 ///< An `.extern .shared` array, sized by the launch.
  std::optional<std::uint64_t> address; ///< Absent until a kernel gives it a place.
};

using Variables = std::unordered_map<std::string_view, Variable>;

/// Reserves room for a variable at the end of a space of `used` bytes, and returns its offset.
std::size_t place_after(std::size_t &used, const Variable &variable);

/// Collects the code of one kernel, and resolves its registers, variables and labels.
class KernelBuilder {
public:
  struct RegisterName {
    Slot slot;
    int bits;
  };
  struct Symbol {
    Slot address;
    Space space;
  };

  KernelBuilder(Kernel &kernel, const Variables &module_variables);

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }

  /// Declares `name`, or with a count the numbered family `name<count>`.
  void declare_register(std::string_view name, int bits, std::optional<std::uint64_t> count);
  void declare_variable(std::string_view name, Variable variable);
  void declare_label(std::string_view name);
  void declare_branch_table(std::string_view name, std::vector<std::string_view> labels);

  std::optional<RegisterName> find_register(std::string_view name);
  Symbol symbol(std::string_view name);
  const std::vector<std::string_view> &branch_table(std::string_view name) const;
  Slot constant(std::uint64_t bits);
  Slot temporary();

  /// Appends an instruction. Its offset will be the distance to `target`, if there is one.
  void emit(const Instruction &instruction, std::string_view target = {});

  /// Settles what had to wait for the whole body: branch targets and the start of dynamic shared memory.
  void finish();

  Kernel &kernel;

private:
  struct Family {
    int bits;
    std::uint64_t count;
  };
  struct Scope {
    std::unordered_map<std::string_view, Family> families;
    std::unordered_map<std::string_view, RegisterName> registers;
  };

  const Variables &module_variables_;
  Variables variables_;
  std::vector<Scope> scopes_;
  std::unordered_map<std::uint64_t, Slot> constants_;
  std::unordered_map<std::string_view, std::size_t> labels_;
  std::unordered_map<std::string_view, std::vector<std::string_view>> branch_tables_;
  std::vector<std::pair<std::size_t, std::string_view>> branches_;
  Slot dynamic_shared_address_;
  std::size_t dynamic_shared_alignment_ = 1;
};

} // namespace ptxsim
