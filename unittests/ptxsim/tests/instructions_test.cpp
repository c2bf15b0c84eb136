// Corners of the instruction set that compiled programs do not reach, or where the host would answer differently.
#include "tests/fixture.h"

namespace {

class Instructions : public Simulator {
protected:
  /// What the instructions leave in %r0.
  std::uint32_t result_of(const std::string &body) {
    EXPECT_OK(run(body + "st.global.b32 [%data], %r0;"));
    return words[0];
  }
};

TEST_F(Instructions, ConversionToAnIntegerClamps) {
  EXPECT_EQ(result_of("cvt.rzi.s32.f32 %r0, 0f7F800000;"), 0x7fffffff);
  EXPECT_EQ(result_of("cvt.rzi.u32.f32 %r0, 0fBF800000;"), 0);
  EXPECT_EQ(result_of("cvt.rni.s8.f32 %r0, 0fC4000000;"), -128U);
  EXPECT_EQ(result_of("cvt.sat.u8.s32 %r0, 300;"), 255);
}

TEST_F(Instructions, ConversionToF16RoundsToEven) {
  const std::string and_back = "; cvt.f32.f16 %r0, %h0;";
  EXPECT_EQ(result_of("cvt.rn.f16.f32 %h0, 0f3F801000" + and_back), 0x3f800000);
  EXPECT_EQ(result_of("cvt.rn.f16.f32 %h0, 0f3F803000" + and_back), 0x3f804000);
  EXPECT_EQ(result_of("cvt.rn.f16.f32 %h0, 0f477FF000" + and_back), 0x7f800000);
  EXPECT_EQ(result_of("cvt.rn.f16.f64 %h0, 0d3FF0020000000001" + and_back), 0x3f802000);
  EXPECT_EQ(result_of("cvt.rn.f16.f32 %h0, 0f3F800000; neg.f16 %h0, %h0" + and_back), 0xbf800000);
  EXPECT_EQ(result_of("cvt.rn.f16.f32 %h0, 0fBF800000; abs.f16 %h0, %h0" + and_back), 0x3f800000);
}

TEST_F(Instructions, NaNConvertsToZeroOnlyBelow64Bits) {
  EXPECT_EQ(result_of("cvt.rzi.s32.f32 %r0, 0f7FC00000;"), 0);
  EXPECT_EQ(result_of("cvt.rzi.u32.f64 %r0, 0d7FF8000000000000;"), 0x80000000);
  EXPECT_EQ(result_of("cvt.rzi.s64.f32 %rd0, 0f7FC00000; mov.b64 {_, %r0}, %rd0;"), 0x80000000);
}

TEST_F(Instructions, AtomicAddFlushesSubnormalsOnlyInGlobalMemory) {
  EXPECT_EQ(result_of("red.global.add.f32 [%data], 0f00000001; ld.global.b32 %r0, [%data];"), 0);
  EXPECT_EQ(result_of("st.shared.b32 [tile], 0; red.shared.add.f32 [tile], 0f00000001; ld.shared.b32 %r0, [tile];"), 1);
}

TEST_F(Instructions, FloatModifiers) {
  EXPECT_EQ(result_of("add.rp.f32 %r0, 0f3F800000, 0f00800000;"), 0x3f800001);
  EXPECT_EQ(result_of("add.rn.f32 %r0, 0f3F800000, 0f00800000;"), 0x3f800000);
  EXPECT_EQ(result_of("add.rn.ftz.f32 %r0, 0f00000001, 0f00000001;"), 0);
  EXPECT_EQ(result_of("min.f32 %r0, 0f00000000, 0f80000000;"), 0x80000000);
  EXPECT_EQ(result_of("max.f32 %r0, 0f7FC00000, 0f3F800000;"), 0x3f800000);
  EXPECT_EQ(result_of("max.NaN.f32 %r0, 0f7FC00000, 0f3F800000;"), 0x7fffffff);
  EXPECT_EQ(result_of("div.approx.f32 %r0, 0f7F000000, 0f7F000000;"), 0);
}

TEST_F(Instructions, IntegerCorners) {
  EXPECT_EQ(result_of("shl.b32 %r0, 1, 32;"), 0);
  EXPECT_EQ(result_of("shr.s32 %r0, -8, 99;"), -1U);
  EXPECT_EQ(result_of("div.s32 %r0, -2147483648, -1;"), 0x80000000);
  EXPECT_EQ(result_of("bfe.s32 %r0, 0x80000000, 28, 8;"), -8U);
  EXPECT_EQ(result_of("bfi.b32 %r0, 0xff, 0, 28, 8;"), 0xf0000000);
  EXPECT_EQ(result_of("prmt.b32 %r0, 0x8001, 0x02, 0x4901U;"), 0x02ff0180);
  EXPECT_EQ(result_of("add.s16x2 %r0, 0x0001ffff, 0x00010001;"), 0x00020000);
}

TEST_F(Instructions, AnInnerScopeHidesARegister) {
  EXPECT_EQ(result_of("mov.b32 %r0, 1; { .reg .b32 %r0; mov.b32 %r0, 2; }"), 1);
}

TEST_F(Instructions, IndexedBranch) {
  const std::string cases = "a: mov.b32 %r0, 10; bra end; b: mov.b32 %r0, 20; end:";
  EXPECT_EQ(result_of("table: .branchtargets a, b; brx.idx 1, table;" + cases), 20);
  EXPECT_TRUE(faults(run("table: .branchtargets a, b; brx.idx 2, table;" + cases), 719, "entry 2"));
}

} // namespace
