// Each check made while a kernel runs: seen to fire, and seen to stay quiet on the nearest correct program.
#include "tests/fixture.h"

#include <algorithm>

namespace {

using KernelChecks = Simulator;

TEST_F(KernelChecks, AFaultNamesItsKernelLineAndThread) {
  EXPECT_TRUE(faults(run("setp.eq.u32 %p0, %thread, 5;\n@%p0 trap;", {1, 8}), 719,
                     "kernel k: PTX line 9, block (0,0,0), thread (5,0,0): trap"));
}

TEST_F(KernelChecks, VectorsAlignToTheirWholeWidth) {
  EXPECT_OK(run("ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%data+16];"));
  EXPECT_TRUE(faults(run("ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%data+8];"), 716, "misaligned"));
}

TEST_F(KernelChecks, AWarpRequestsEachSectorOnceForAnInstruction) {
  ptxsim_set_option("count_sectors", 1);
  words.resize(1024);
  const auto sectors_with_stride = [&](const std::string &bytes) {
    const long long before = ptxsim_counter("sectors");
    EXPECT_OK(run("mad.wide.u32 %rd0, %thread, " + bytes + ", %data; ld.global.b32 %r0, [%rd0];", {1, 64}));
    return ptxsim_counter("sectors") - before;
  };
  EXPECT_EQ(sectors_with_stride("0"), 2);
  EXPECT_EQ(sectors_with_stride("4"), 8);
  EXPECT_EQ(sectors_with_stride("32"), 64);
}

TEST_F(KernelChecks, TheLongestThreadIsCounted) {
  const auto longest_with = [&](const std::string &steps) {
    const long long before = ptxsim_counter("longest_threads");
    EXPECT_OK(run("mul.lo.u32 %r0, %thread, " + steps +
                      "; again: sub.s32 %r0, %r0, 1; setp.gt.s32 %p0, %r0, 0;"
                      "@%p0 bra again;",
                  {3, 11}));
    return ptxsim_counter("longest_threads") - before;
  };
  EXPECT_EQ(longest_with("100") - longest_with("50"), 3 * 10 * 50);
}

TEST_F(KernelChecks, EveryStateSpaceIsBounded) {
  EXPECT_TRUE(faults(run("ld.global.b8 %h0, [%data+256];"), 700, "offset 256 of an allocation of 256 bytes"));
  EXPECT_TRUE(faults(run("ld.global.b8 %h0, [%data+-1];"), 700, "offset -1 of an allocation"));
  EXPECT_TRUE(faults(run("st.shared.b32 [tile+64], 0;"), 700, "shared memory"));
  EXPECT_TRUE(faults(run(".local .b32 spill[2]; st.local.b32 [spill+8], 0;"), 700, "local memory"));
  EXPECT_TRUE(faults(run("mov.b64 %rd0, arguments; ld.param.b32 %r0, [%rd0+8];"), 700, "parameter memory"));
  EXPECT_TRUE(faults(run("cvta.param.u64 %rd0, arguments; st.b32 [%rd0], 0;"), 700, "a write to parameter"));
  std::string ptx = kernel_with("ld.const.b32 %r0, [table+8];");
  ptx.insert(ptx.find(".visible"), ".const .b32 table[2] = {1, 2};");
  EXPECT_OK(launch(load(ptx), 0));
  EXPECT_TRUE(faults(cuCtxSynchronize(), 700, "constant memory"));
}

TEST_F(KernelChecks, TheWordAroundTheLastBytesIsOutOfBounds) {
  EXPECT_OK(launch(load(kernel_with("atom.global.cas.b32 %r0, [%data+4], 0, 1;")), allocate(6)));
  EXPECT_TRUE(faults(cuCtxSynchronize(), 700, "offset 4 of an allocation of 6 bytes"));
}

TEST_F(KernelChecks, KernelsReachPinnedMemoryButNotPageable) {
  const CUfunction kernel = load(kernel_with("st.global.b32 [%data], 7;"));
  void *pinned = nullptr;
  EXPECT_OK(cuMemHostAlloc(&pinned, 4, 0));
  EXPECT_OK(launch(kernel, reinterpret_cast<CUdeviceptr>(pinned)));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(*static_cast<int *>(pinned), 7);
  EXPECT_OK(launch(kernel, reinterpret_cast<CUdeviceptr>(words.data())));
  EXPECT_TRUE(faults(cuCtxSynchronize(), 700, "not device memory"));
}

TEST_F(KernelChecks, AnotherDevicesMemoryIsOutOfReach) {
  CUcontext other{};
  EXPECT_OK(cuDevicePrimaryCtxRetain(&other, 1));
  EXPECT_OK(cuCtxPushCurrent_v2(other));
  const CUdeviceptr foreign = allocate(4);
  EXPECT_OK(cuCtxPopCurrent_v2(nullptr));
  EXPECT_OK(launch(load(kernel_with("st.global.b32 [%data], 7;")), foreign));
  EXPECT_TRUE(faults(cuCtxSynchronize(), 700, "belongs to device 1"));
  EXPECT_OK(cuDevicePrimaryCtxRelease_v2(1));
}

TEST_F(KernelChecks, UndefinedValuesCannotDecideAnything) {
  EXPECT_TRUE(faults(run("add.s32 %r1, %r0, 1; st.global.b32 [%data], %r1;"), 719, "a store to global memory"));
  EXPECT_TRUE(faults(run("setp.eq.s32 %p0, %r0, 1; @%p0 ret;"), 719, "a branch"));
  EXPECT_TRUE(faults(run("ld.global.b32 %r0, [%rd0];"), 719, "an address"));
  EXPECT_TRUE(faults(run("ld.shared.b32 %r0, [tile]; st.global.b32 [%data], %r0;"), 719, "undefined"));
}

TEST_F(KernelChecks, UndefinedValuesMayBeCopiedAndDiscarded) {
  EXPECT_OK(run("mov.b32 %r1, %r0; add.s32 %r1, %r1, 1; st.shared.b32 [tile], %r1;"
                "and.pred %p1, %p0, 0; selp.b32 %r2, %r1, 5, %p1; st.global.b32 [%data], %r2;"
                "mov.b16 %h0, 6; mov.b32 %r3, {%h1, %h0}; shr.u32 %r3, %r3, 16; st.global.b32 [%data+4], %r3;"));
  EXPECT_EQ(words[0], 5);
  EXPECT_EQ(words[1], 6);
}

TEST_F(KernelChecks, NonCoherentLoadsNeedMemoryThatNothingWrites) {
  EXPECT_OK(run("ld.global.nc.b8 %h0, [%data]; st.global.b8 [%data+1], %h0;"));
  EXPECT_TRUE(faults(run("ld.global.nc.b32 %r0, [%data]; st.global.b8 [%data+3], 1;"), 719, "ld.global.nc"));
  EXPECT_TRUE(faults(run("st.global.b8 [%data+3], 1; ld.global.nc.b32 %r0, [%data];"), 719, "ld.global.nc"));
}

TEST_F(KernelChecks, DivisionByZero) {
  EXPECT_TRUE(faults(run("div.s32 %r0, 1, %thread;"), 719, "division by zero"));
  EXPECT_TRUE(faults(run("rem.u64 %rd0, 1, 0;"), 719, "division by zero"));
}

TEST_F(KernelChecks, LiveThreadsMeetAtOneAlignedBarrier) {
  const std::string split = "setp.lt.u32 %p0, %thread, 32;";
  EXPECT_OK(run(split + "@%p0 ret; bar.sync 0;", {1, 50}));
  EXPECT_OK(run(split + "@%p0 barrier.sync 0; @!%p0 barrier.sync 0;", {1, 50}));
  EXPECT_TRUE(faults(run(split + "@%p0 bar.sync 0; @!%p0 bar.sync 0;", {1, 50}), 719, "divergent barrier"));
}

TEST_F(KernelChecks, ShuffleMasksMustMatchTheLanes) {
  EXPECT_TRUE(faults(run("shfl.sync.idx.b32 %r0, 1, 0, 31, 1;", {1, 2}), 719, "lane 1 is not in its own mask"));
  EXPECT_TRUE(
      faults(run("setp.eq.u32 %p0, %thread, 0; selp.b32 %r1, 3, 7, %p0; shfl.sync.idx.b32 %r0, 1, 0, 31, %r1;", {1, 2}),
             719, "deadlock"));
  EXPECT_TRUE(faults(run("setp.eq.u32 %p0, %thread, 0; @%p0 bar.warp.sync -1; bar.sync 0;", {1, 2}), 719, "deadlock"));
}

TEST_F(KernelChecks, AValueFromAMissingLaneMustNotBeUsed) {
  const std::string shuffle = "shfl.sync.down.b32 %r0, %thread, 1, 31, -1;";
  EXPECT_OK(run(shuffle, {1, 40}));
  EXPECT_OK(run(shuffle + "st.global.b32 [%data], %r0;", {1, 32}));
  EXPECT_TRUE(faults(run(shuffle + "st.global.b32 [%data], %r0;", {1, 40}), 719, "thread (39,0,0)"));
}

TEST_F(KernelChecks, SharedMemoryNeedsABarrierBetweenThreads) {
  const std::string write = "setp.eq.u32 %p0, %thread, 0; @%p0 st.shared.b32 [tile], 1;";
  const std::string read = "ld.shared.b32 %r0, [tile];";
  EXPECT_OK(run(write + "bar.sync 0;" + read, {2, 64}));
  EXPECT_OK(run(write + "bar.warp.sync -1;" + read, {2, 32}));
  EXPECT_TRUE(faults(run(write + read, {1, 2}), 719, "race"));
  EXPECT_TRUE(faults(run(write + "bar.warp.sync -1;" + read, {1, 64}), 719, "race"));
  EXPECT_TRUE(faults(run(write + "bar.sync 0;" + read + write, {1, 64}), 719, "race"));
  EXPECT_TRUE(faults(run("st.shared.b32 [tile], %thread;", {1, 2}), 719, "race"));
}

TEST_F(KernelChecks, AtomicsOnSharedMemoryDoNotRace) {
  EXPECT_OK(run("setp.eq.u32 %p0, %thread, 0; @%p0 st.shared.b32 [tile], 0; bar.sync 0;"
                "red.shared.add.u32 [tile], 1; ld.shared.b32 %r0, [tile];"
                "again: add.s32 %r1, %r0, 2; atom.shared.cas.b32 %r2, [tile], %r0, %r1;"
                "setp.ne.b32 %p1, %r2, %r0; mov.b32 %r0, %r2; @%p1 bra again;"
                "bar.sync 0; ld.shared.b32 %r3, [tile]; @%p0 st.global.b32 [%data], %r3;",
                {1, 100}));
  EXPECT_EQ(words[0], 300);
}

TEST_F(KernelChecks, AnAtomicOnPartOfAWordRacesOnlyThere) {
  const std::string start = "setp.eq.u32 %p0, %thread, 0; @%p0 st.shared.b32 [tile], 0; bar.sync 0;";
  for (const std::string on_first_byte :
       {"red.shared.or.b32 [tile], 1;", "red.shared.and.b32 [tile], 0xffffff00;",
        "ld.shared.b32 %r0, [tile]; xor.b32 %r1, %r0, 1; atom.shared.cas.b32 %r2, [tile], %r0, %r1;"}) {
    EXPECT_OK(run(start + on_first_byte + "@%p0 st.shared.b8 [tile+1], 1;", {1, 2}));
    EXPECT_TRUE(faults(run(start + on_first_byte + "@%p0 st.shared.b8 [tile], 1;", {1, 2}), 719, "race"));
  }
}

TEST_F(KernelChecks, AMissingAtomicLosesUpdates) {
  EXPECT_OK(run("ld.global.b32 %r0, [%data]; add.s32 %r0, %r0, 1; st.global.b32 [%data], %r0;"
                "red.relaxed.gpu.global.add.u32 [%data+4], 1;",
                {16, 256}));
  EXPECT_LT(words[0], 4096);
  EXPECT_EQ(words[1], 4096);
}

TEST_F(KernelChecks, TheSeedDecidesTheOrderOfBlocksAndThreads) {
  const auto order = [&](int seed, Shape shape) {
    ptxsim_set_option("seed", seed);
    words[0] = 0;
    EXPECT_OK(run("atom.global.add.u32 %r0, [%data], 1; mov.u32 %r1, %ctaid.x; add.s32 %r1, %r1, %thread;"
                  "mad.wide.u32 %rd0, %r0, 4, %data; st.global.b32 [%rd0+4], %r1;",
                  shape));
    return words;
  };
  for (const Shape shape : {Shape{63, 1}, Shape{1, 63}}) {
    EXPECT_EQ(order(1, shape), order(1, shape));
    EXPECT_NE(order(1, shape), order(2, shape));
    EXPECT_TRUE(std::ranges::is_permutation(order(1, shape), order(2, shape)));
  }
}

TEST_F(KernelChecks, AThreadMayWaitForAnotherOfItsBlock) {
  EXPECT_OK(run("setp.eq.u32 %p0, %thread, 77; @%p0 st.volatile.global.b32 [%data], 1; membar.gl;"
                "spin: ld.relaxed.gpu.global.b32 %r0, [%data]; setp.eq.b32 %p1, %r0, 0; @%p1 bra spin;",
                {1, 128}));
}

TEST_F(KernelChecks, AnEndlessLoopTimesOut) {
  ptxsim_set_option("instruction_limit", 10000);
  EXPECT_TRUE(faults(run("forever: bra.uni forever;"), 702, "still running"));
}

} // namespace
