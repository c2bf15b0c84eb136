#pragma once

#include "kernels-ir/analysis/lanes.h"

#include <ravel/detail/function_ref.h>

namespace ravel::jit {

/// The reads, or the writes, of one block that go to neighbouring fields of the same structs, and may be done
/// together: reads where the first one stands, and writes where the last one does.
class AccessGroups {
public:
  /// There are none without lanes.
  AccessGroups(const ir::Function &function, const ir::Block &block, const ir::Lanes *lanes);

  /// Of the accesses for which `may_join` holds.
  AccessGroups(const ir::Function &function, const ir::Block &block,
               detail::FunctionRef<bool(const ir::Op &)> may_join) {
    find(function, block, may_join);
  }

  /// In program order; null for an access that is uniform or contiguous, and for a scattered write.
  const std::vector<ir::Id> *group_of(ir::Id access) const;

private:
  void find(const ir::Function &function, const ir::Block &block, detail::FunctionRef<bool(const ir::Op &)> may_join);

  std::vector<std::vector<ir::Id>> groups_;
  std::unordered_map<ir::Id, std::size_t> numbers_;
};

enum class AccessForm : std::uint8_t {
  uniform,    ///< one scalar access serves all lanes
  contiguous, ///< the lanes lie one right after another
  scattered,  ///< a gather or scatter
};

/// How a read or write is done when it is not done with its group. `lanes` is null in scalar code.
AccessForm form_of(const ir::Op &access, const ir::Lanes *lanes);

} // namespace ravel::jit
