// Ravel's LLVM is hidden, so an application may load another.

#include "unittests/process/fresh_process.h"

#include <dlfcn.h>
#include <elf.h>
#include <fstream>
#include <sys/wait.h>
#include <unistd.h>

namespace ravel::test {
namespace {

constexpr const char *other_llvm = "libLLVM-14.so.1";

template <class Result, class... T> Result call(const char *name, T... arguments) {
  return reinterpret_cast<Result (*)(T...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

/// Builds a function that returns 42 with the other LLVM's C API, compiles it to native code, and calls it.
int answer_from_other_llvm() {
  using Ref = void *;
  for (const char *part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"})
    call<void>((std::string("LLVMInitializeX86") + part).c_str());
  Ref module = call<Ref>("LLVMModuleCreateWithName", "other");
  Ref i32 = call<Ref>("LLVMInt32Type");
  Ref function = call<Ref>("LLVMAddFunction", module, "answer", call<Ref>("LLVMFunctionType", i32, Ref(), 0U, 0));
  Ref builder = call<Ref>("LLVMCreateBuilder");
  call<void>("LLVMPositionBuilderAtEnd", builder, call<Ref>("LLVMAppendBasicBlock", function, "entry"));
  call<Ref>("LLVMBuildRet", builder, call<Ref>("LLVMConstInt", i32, 42ULL, 0));
  call<void>("LLVMDisposeBuilder", builder);
  Ref engine = nullptr;
  char *message = nullptr;
  if (call<int>("LLVMCreateMCJITCompilerForModule", &engine, module, Ref(), std::size_t{0}, &message) != 0)
    throw std::runtime_error(message);
  const int answer = call<int (*)()>("LLVMGetFunctionAddress", engine, "answer")();
  call<void>("LLVMDisposeExecutionEngine", engine);
  return answer;
}

class TwoLlvms : public testing::Test {
  void SetUp() override {
    // A child looks for the library, since it could not be unloaded from this process.
    const pid_t child = fork();
    if (child == 0)
      _exit(dlopen(other_llvm, RTLD_LAZY) ? 0 : 1);
    if (int status = 1; waitpid(child, &status, 0) != child || status != 0)
      GTEST_SKIP() << other_llvm << " is not installed";
  }
};

TEST_F(TwoLlvms, OtherIsLoadedAfterRavelHasCompiled) {
  in_fresh_process([] {
    expect_working(cpu());
    ASSERT_NE(dlopen(other_llvm, RTLD_NOW | RTLD_GLOBAL), nullptr);
    EXPECT_EQ(answer_from_other_llvm(), 42);
    expect_working(cpu());
  });
}

TEST_F(TwoLlvms, OtherIsLoadedBeforeRavel) {
  const ScopedVariable preload("LD_PRELOAD", other_llvm);
  const ScopedVariable sanitizer("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0");
  in_fresh_process([] {
    EXPECT_EQ(answer_from_other_llvm(), 42);
    expect_working(cpu());
    EXPECT_EQ(answer_from_other_llvm(), 42);
  });
}

std::vector<std::string> exported_symbols(const char *file) {
  std::ifstream stream(file, std::ios::binary);
  const auto read = [&]<class T>(std::size_t offset, std::vector<T> items) {
    stream.seekg(offset).read(reinterpret_cast<char *>(items.data()), items.size() * sizeof(T));
    return items;
  };
  const Elf64_Ehdr header = read(0, std::vector<Elf64_Ehdr>(1))[0];
  const std::vector sections = read(header.e_shoff, std::vector<Elf64_Shdr>(header.e_shnum));
  const Elf64_Shdr &table = *std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  const std::vector names = read(sections[table.sh_link].sh_offset, std::vector<char>(sections[table.sh_link].sh_size));
  std::vector<std::string> exported;
  for (const Elf64_Sym &symbol : read(table.sh_offset, std::vector<Elf64_Sym>(table.sh_size / sizeof(Elf64_Sym))))
    if (symbol.st_shndx != SHN_UNDEF)
      exported.emplace_back(&names[symbol.st_name]);
  return exported;
}

TEST(SharedLibrary, ExportsNoLlvmSymbol) {
  Dl_info library{};
  ASSERT_NE(dladdr(reinterpret_cast<void *>(&cuda_device_count), &library), 0);
  ASSERT_THAT(library.dli_fname, testing::HasSubstr("libravel"));
  const std::vector<std::string> symbols = exported_symbols(library.dli_fname);
  EXPECT_THAT(symbols, testing::Contains(testing::HasSubstr("cuda_device_count")));
  EXPECT_THAT(symbols, testing::Not(testing::Contains(testing::ContainsRegex("llvm|LLVM"))));
}

} // namespace
} // namespace ravel::test
