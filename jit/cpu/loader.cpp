#include "jit/cpu/loader.h"

#include "lib/diagnostics.h"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include <atomic>

namespace ravel::jit {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error)
    detail::fail(Fault::internal, "cannot link a kernel: " + llvm::toString(std::move(error)));
}

template <class T> T take(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

struct Linker {
  Linker()
      : session(take(orc::SelfExecutorProcessControl::Create())), layer(session),
        math(session.createBareJITDylib("math")) {
    // A lookup in libmvec also finds what it depends on: libm and libc.
    math.addGenerator(take(orc::DynamicLibrarySearchGenerator::Load("libmvec.so.1", '\0')));
  }

  orc::ExecutionSession session;
  orc::ObjectLinkingLayer layer;
  orc::JITDylib &math;
  std::atomic<std::uint64_t> libraries = 0;
};

/// Never destroyed, so that a static kernel can outlive anything.
Linker &linker() {
  static auto *const linker = new Linker;
  return *linker;
}

} // namespace

LoadedObject load_object(const std::string &object, const std::vector<std::string> &symbols) {
  orc::ExecutionSession &session = linker().session;
  orc::JITDylib &library = session.createBareJITDylib(std::to_string(linker().libraries++));
  const auto unload = [](orc::JITDylib *loaded) { llvm::consumeError(linker().session.removeJITDylib(*loaded)); };
  LoadedObject result{std::shared_ptr<void>(&library, unload), {}};
  library.addToLinkOrder(linker().math);
  check(linker().layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  for (const std::string &symbol : symbols)
    result.addresses.push_back(take(session.lookup({&library}, symbol)).getAddress().toPtr<void *>());
  return result;
}

} // namespace ravel::jit
