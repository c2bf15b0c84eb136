#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

struct Padded {
  bool flag;
  double weight;
  std::int16_t cells[3];
};
RAVEL_STRUCT(Padded, flag, weight, cells);

TEST(DrawLayout, ShowsTheTreeThePaddingAndTheUseOfCacheLines) {
  EXPECT_EQ(draw_layout(to(cpu(), std::vector<Padded>(10), Layout::aos()), "p"), R"(p: list<ravel::test::Padded>

              type                 buffer  offset  stride  padding  memory
p             list                                                          10 items
└─ []         ravel::test::Padded
   ├─ flag    bool                 0       0       24      7        cpu
   ├─ weight  f64                  0       8       24      0        cpu
   └─ cells   i16[3]                                                        inline, 2 bytes apart
      └─ []   i16                  0       16      24      2        cpu

buffer 0: 240 bytes, 24 per item, 9 of them padding
    0  a······· bbbbbbbb cccccc··
  a  p[].flag     a pass uses 4% of each cache line
  b  p[].weight   a pass uses 33% of each cache line
  c  p[].cells[]  a pass uses 25% of each cache line
)");
}

TEST(DrawLayout, ColumnsFillTheirCacheLines) {
  EXPECT_EQ(occurrences(draw_layout(to(cpu(), std::vector<Point>(10))), "40 bytes, 4 per item; a pass uses 100%"), 3);
}

TEST(DrawLayout, BlocksAreMappedWhole) {
  EXPECT_THAT(draw_layout(to(cpu(), std::vector<Point>(10), Layout::aosoa(8))),
              AllOf(HasSubstr("192 bytes, 96 per block of 8"), HasSubstr("a pass uses 50%")));
}

TEST(DrawLayout, SaysHowListsAreStored) {
  const std::vector<Body> bodies = make_bodies(4);
  EXPECT_THAT(draw_layout(bodies), AllOf(ContainsRegex("hits +list .* each row has a start and an end pointer"),
                                         HasSubstr("24 bytes in 3 pieces"), ContainsRegex("label +.*opaque")));
  EXPECT_THAT(draw_layout(to(cpu(), bodies, Layout::soa().with_32_bit_offsets())),
              HasSubstr("i32 offsets into 6 items"));
}

TEST(DrawLayout, AStrideWastesCacheLines) {
  std::vector<float> items(32);
  EXPECT_THAT(draw_layout(View<float, 1>(items.data(), {8}, {4})),
              AllOf(HasSubstr("8 items in steps of 4"), HasSubstr("a pass uses 25%")));
}

TEST(DrawLayout, TakesScalarsBitsEmptyArraysAndHugeItems) {
  EXPECT_THAT(draw_layout(1.5), HasSubstr("8 bytes, the object itself"));
  EXPECT_THAT(draw_layout(std::vector<bool>(3)), HasSubstr("packed bits"));
  EXPECT_THAT(draw_layout(std::vector<Point>()), HasSubstr("0 bytes, 12 per item"));
  EXPECT_THAT(draw_layout(std::vector<std::array<float, 100'000>>(1)), HasSubstr("400000 per item"));
}

TEST_F(CudaDevice, ADrawingNamesTheMemorySpace) {
  EXPECT_THAT(draw_layout(to(cuda(), make_bodies(4))),
              AllOf(ContainsRegex("energy[^\n]* cuda:0"), ContainsRegex("label[^\n]* cpu")));
}

} // namespace
} // namespace ravel::test
