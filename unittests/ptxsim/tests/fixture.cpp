#include "tests/fixture.h"

void Simulator::SetUp() {
  ptxsim_reset_options();
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 0));
  EXPECT_OK(cuCtxSetCurrent(context));
}

void Simulator::TearDown() {
  ptxsim_reset_options();
  ptxsim_clear_fault();
  EXPECT_OK(cuCtxSetCurrent({}));
  EXPECT_OK(cuDevicePrimaryCtxRelease_v2(0));
}

std::string Simulator::kernel_with(const std::string &body, const std::string &bounds) {
  return ".version 8.0\n.target sm_90\n.address_size 64\n"
         ".visible .entry k(.param .align 8 .b8 arguments[8]) " +
         bounds +
         " {\n"
         ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<8>, %thread; .reg .b64 %rd<8>, %data;\n"
         ".shared .align 16 .b8 tile[64];\n"
         "ld.param.b64 %data, [arguments]; mov.u32 %thread, %tid.x;\n" +
         body + "\nret;\n}\n";
}

CUresult Simulator::try_load(const std::string &ptx) {
  error_log.assign(512, '\0');
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {error_log.data(), reinterpret_cast<void *>(error_log.size())};
  const CUresult result = cuModuleLoadDataEx(&module, ptx.c_str(), 2, options, values);
  error_log.resize(reinterpret_cast<std::size_t>(values[1]));
  return result;
}

CUfunction Simulator::load(const std::string &ptx, const char *name) {
  EXPECT_OK(try_load(ptx));
  return function(name);
}

CUfunction Simulator::function(const char *name) const {
  CUfunction kernel{};
  EXPECT_OK(cuModuleGetFunction(&kernel, module, name));
  return kernel;
}

CUresult Simulator::launch(CUfunction kernel, CUdeviceptr data, Shape shape, CUstream stream) {
  void *parameters[] = {&data};
  return cuLaunchKernel(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes, stream, parameters,
                        nullptr);
}

CUresult Simulator::run(const std::string &body, Shape shape) {
  const CUdeviceptr data = upload(words);
  EXPECT_OK(launch(load(kernel_with(body)), data, shape));
  const CUresult result = cuCtxSynchronize();
  if (result == CUDA_SUCCESS)
    words = download<std::uint32_t>(data, words.size());
  return result;
}

testing::AssertionResult Simulator::faults(CUresult result, int code, const std::string &text) {
  const std::string fault = ptxsim_last_fault();
  ptxsim_clear_fault();
  if (result == code && fault.find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << static_cast<int>(result) << ": " << fault;
}

CUdeviceptr Simulator::allocate(std::size_t size) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAlloc_v2(&address, size));
  return address;
}

CUstream Simulator::new_stream(unsigned flags) {
  CUstream stream{};
  EXPECT_OK(cuStreamCreate(&stream, flags));
  return stream;
}
