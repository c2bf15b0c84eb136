#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace ravel::detail {

template <class Signature> class FunctionRef;

/// A callback that is not owned: it must outlive the call that it is passed to.
template <class Return, class... Parameters> class FunctionRef<Return(Parameters...)> {
public:
  template <class F>
    requires std::is_invocable_r_v<Return, const F &, Parameters...>
  FunctionRef(const F &function)
      : function_(std::addressof(function)), call_([](const void *f, Parameters... values) -> Return {
          return (*static_cast<const F *>(f))(std::forward<Parameters>(values)...);
        }) {}

  Return operator()(Parameters... values) const { return call_(function_, std::forward<Parameters>(values)...); }

private:
  const void *function_;
  Return (*call_)(const void *, Parameters...);
};

} // namespace ravel::detail
