// Loading, linking and the limits on a launch.
#include "tests/fixture.h"

#include <cstdlib>
#include <filesystem>

namespace {

using Modules = Simulator;

std::string replaced(std::string text, const std::string &from, const std::string &to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST_F(Modules, TheErrorLogNamesTheLineAndTheForm) {
  EXPECT_EQ(try_load(kernel_with("add.rn.f16 %h0, %h1, %h2;")), 218);
  EXPECT_EQ(error_log, "PTX line 8: 'add.rn.f16' is not implemented in this form");
  EXPECT_EQ(ptxsim_counter("live_modules"), 0);
}

TEST_F(Modules, BadOrUnknownFormsAreRejected) {
  const std::pair<const char *, const char *> cases[] = {
      {"add.sat.s32 %r0, 1, 2;", "not implemented"},
      {"add.s32 %r0, 1, 2, 3;", "not implemented"},
      {"add.s32 %r0, 1;", "too few operands"},
      {"add.s32 %r0, %rd0, 1;", "has 64 bits"},
      {"mov.b32 %r8, 1;", "not a declared register"},
      {"bra nowhere;", "not declared"},
      {"ld.global.b32 %r0, [tile];", "state space"},
      {"// caf\xc3\xa9", "not ASCII"},
      {".shared .b8 big[49153]; st.shared.b8 [big], 0;", "static shared memory"},
  };
  for (const auto &[body, complaint] : cases)
    EXPECT_TRUE(faults(try_load(kernel_with(body)), 218, complaint)) << body;
  EXPECT_TRUE(faults(try_load(replaced(kernel_with(""), " k(", " a.b(")), 218, "not a legal name"));
  EXPECT_TRUE(faults(try_load(replaced(kernel_with(""), ".entry", ".func")), 218, "'.func' is not implemented"));
  EXPECT_TRUE(faults(try_load(replaced(kernel_with(""), "arguments[8]", "arguments[4353]")), 218, "parameters"));
}

TEST_F(Modules, TruncatedTextIsRejected) {
  const std::string ptx = kernel_with("ld.global.v2.b32 {%r0, %r1}, [%data+8];");
  for (std::size_t size = ptx.find(".entry"); size < ptx.rfind('}'); ++size)
    EXPECT_EQ(try_load(ptx.substr(0, size + 1)), 218) << size;
}

TEST_F(Modules, VersionAndTargetMustSuitTheDriverAndChip) {
  const std::string ptx = kernel_with("redux.sync.add.u32 %r0, 1, -1;");
  EXPECT_TRUE(faults(try_load(replaced(ptx, "8.0", "9.1")), 222, "too new"));
  EXPECT_TRUE(faults(try_load(replaced(ptx, "8.0", "7.0")), 218, "needs PTX 7.8"));
  EXPECT_TRUE(faults(try_load(replaced(ptx, "sm_90", "sm_75")), 218, "needs .target sm_80"));
  ptxsim_set_option("sm", 86);
  EXPECT_TRUE(faults(try_load(ptx), 218, "cannot run on sm_86"));
  ptxsim_set_option("driver_version", 11080);
  EXPECT_TRUE(faults(try_load(ptx), 222, "too new"));
}

TEST_F(Modules, StrictRoundingRefusesWhatMayBeFused) {
  const std::string ptx = kernel_with("mul.f32 %r0, %r1, %r2;");
  EXPECT_OK(try_load(ptx));
  ptxsim_set_option("strict_rounding", 1);
  EXPECT_TRUE(faults(try_load(ptx), 218, "no rounding mode"));
}

TEST_F(Modules, ALinkedImageLoadsWithoutTheJitButOnlyOnItsChip) {
  std::string ptx = kernel_with("");
  CUlinkState link{};
  void *image = nullptr;
  std::size_t size = 0;
  EXPECT_OK(cuLinkCreate_v2(0, nullptr, nullptr, &link));
  EXPECT_OK(cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "k", 0, nullptr, nullptr));
  ASSERT_EQ(cuLinkComplete(link, &image, &size), CUDA_SUCCESS);
  const std::string cubin(static_cast<char *>(image), size);
  EXPECT_OK(cuLinkDestroy(link));
  ptxsim_set_option("jit_failure", 221);
  EXPECT_EQ(try_load(ptx), 221);
  EXPECT_OK(try_load(cubin));
  ptxsim_set_option("sm", 100);
  EXPECT_EQ(try_load(cubin), 209);
}

TEST_F(Modules, EachDistinctTextIsDumpedOnce) {
  std::string folder = testing::TempDir() + "ptxsim-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  setenv("PTXSIM_DUMP_DIR", folder.c_str(), 1);
  for (const char *body : {"", "exit;", ""})
    load(kernel_with(body));
  unsetenv("PTXSIM_DUMP_DIR");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
  std::filesystem::remove_all(folder);
}

TEST_F(Modules, UnloadingWithALaunchPendingIsAFault) {
  const CUfunction kernel = load(kernel_with(""));
  EXPECT_OK(launch(kernel, 0));
  EXPECT_TRUE(faults(cuModuleUnload(module), 719, "pending"));
  EXPECT_TRUE(faults(launch(kernel, 0), 400, "stale"));
}

TEST_F(Modules, LaunchShapesAreLimited) {
  const CUfunction kernel = load(kernel_with(""));
  EXPECT_TRUE(faults(launch(kernel, 0, {0, 1}), 1, "grid"));
  EXPECT_TRUE(faults(launch(kernel, 0, {1, 1025}), 1, "block"));
  EXPECT_TRUE(faults(cuLaunchKernel(kernel, 1, 65536, 1, 1, 1, 1, 0, {}, nullptr, nullptr), 1, "grid"));
  EXPECT_TRUE(faults(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 65, 0, {}, nullptr, nullptr), 1, "block"));
  ptxsim_set_option("max_grid_x", 4);
  EXPECT_TRUE(faults(launch(kernel, 0, {5, 1}), 1, "grid"));
  EXPECT_TRUE(faults(launch(load(kernel_with("", ".maxntid 64")), 0, {1, 65}), 1, "launch bounds"));
  EXPECT_TRUE(faults(launch(load(kernel_with("", ".reqntid 64")), 0, {1, 32}), 1, "launch bounds"));
}

TEST_F(Modules, LargeSharedMemoryMustBeAskedFor) {
  const CUfunction kernel = load(kernel_with(""));
  EXPECT_TRUE(faults(launch(kernel, 0, {1, 1, 50000}), 1, "dynamic shared memory"));
  EXPECT_EQ(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20), 1);
  EXPECT_OK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 50000));
  EXPECT_OK(launch(kernel, 0, {1, 1, 50000}));
}

TEST_F(Modules, AParameterBufferMustHaveTheRightSize) {
  const CUfunction kernel = load(kernel_with("st.global.b32 [%data], 7;"));
  CUdeviceptr data = allocate(4);
  std::size_t size = 4;
  void *extra[] = {reinterpret_cast<void *>(1), &data, reinterpret_cast<void *>(2), &size, nullptr};
  EXPECT_EQ(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, {}, nullptr, extra), 701);
  size = 8;
  EXPECT_OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, {}, nullptr, extra));
  EXPECT_EQ(download<int>(data, 1)[0], 7);
}

TEST_F(Modules, OccupancyFillsTwoMultiprocessors) {
  int grid = 0, block = 0;
  EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, load(kernel_with("", ".maxntid 256")), nullptr, 0, 0));
  EXPECT_EQ(block, 256);
  EXPECT_EQ(grid, 16);
}

} // namespace
