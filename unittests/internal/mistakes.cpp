// Code that must not compile, one mistake at a time.

#include <ravel/control.h>
#include <ravel/math.h>

ravel::Value body(ravel::Value a, ravel::Value b) {
#if defined(MISTAKE_and)
  return a > 0 && b[a] > 0;
#elif defined(MISTAKE_or)
  return false || b[a];
#elif defined(MISTAKE_if)
  if (a > 0)
    return b;
#elif defined(MISTAKE_assign)
  a = a + b;
#elif defined(MISTAKE_update)
  a += 1;
#elif defined(MISTAKE_capture)
  ravel::Var total = 0;
  ravel::for_(a, [=](ravel::Value i) { total += i; });
#endif
  return ravel::and_then(!a, [&] { return !b[0]; });
}
