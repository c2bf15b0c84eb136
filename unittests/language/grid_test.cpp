// The language's side of explicit grids. docs/grids.md has more that is run as a test.

#include "unittests/language/script.h"

namespace ravel::test {
namespace {

TEST_P(ScriptOnDevice, AGridHasAxes) {
  prints(R"(kernel number(a) {
      grid blocks (2, 1) threads (2, 2) { a[global_index.y, global_index.x] = 10 * block_index + thread_index.y }
    }
    let a = zeros(i64, 2, 4); number(a); a)",
         "[[0,0,10,10],[1,1,11,11]]");
}

TEST_P(ScriptOnDevice, GridIsStillAName) {
  prints("kernel k(grid) { grid[0] = 4; grid over 1 threads 1 { grid[1] = 5 } }; let grid = range(2); k(grid); grid",
         "[4,5]");
}

TEST_P(ScriptOnDevice, AtomicsGiveTheOldValue) {
  prints(R"(kernel k(a) { return (atomic_add(a[0], 5), compare_and_swap(a[0], 5, 9), atomic_exchange(a[0], 2), a[0]) }
    k(range(1)))",
         "[0,5,9,2]");
}

TEST_F(Script, BitsAreCountedAndReinterpreted) { prints("popcount(u8(11)); bit_cast(u32, f32(1))", "3 1065353216"); }

TEST_F(Script, ABarrierUnderAThreadsConditionNamesItsLine) {
  fails("kernel k() {\n grid blocks 1 threads 8 {\n if thread_index < 4 {\n barrier() } } }\nk()", Fault::race, ":4:");
}

TEST_F(Script, GridWordsAreRefusedElsewhere) {
  fails("kernel k() { return thread_index }; k()", Fault::scope, "only inside a grid");
  fails("kernel k() { grid blocks 2 { } }", Fault::syntax, "'threads'");
  fails("grid over 2 { }", Fault::syntax, "outside any kernel");
}

} // namespace
} // namespace ravel::test
