#include "jit/cuda/line_info.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstdlib>

namespace ravel::jit {

bool wants_line_info() {
  const char *setting = std::getenv("RAVEL_LINE_INFO");
  return setting && std::string_view(setting) == "1";
}

LineInfo::LineInfo(llvm::Module &module) : builder_(module) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  // Any fuller kind would mark the PTX for debugging, which turns the driver's optimizer off.
  builder_.createCompileUnit(llvm::dwarf::DW_LANG_C_plus_plus, builder_.createFile("ravel", ""), "Ravel", true, "", 0,
                             "", llvm::DICompileUnit::DebugDirectivesOnly);
}

void LineInfo::locate(Builder &b, const Location &where) {
  if (where.line == 0)
    return;
  std::string name = where.file;
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '?'); // ptxas refuses them
  llvm::DIFile *file = builder_.createFile(name, "");
  llvm::Function *task = b.GetInsertBlock()->getParent();
  if (!task->getSubprogram())
    task->setSubprogram(builder_.createFunction(
        file, task->getName(), "", file, where.line, builder_.createSubroutineType(builder_.getOrCreateTypeArray({})),
        where.line, llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
  b.SetCurrentDebugLocation(llvm::DILocation::get(b.getContext(), where.line, where.column,
                                                  builder_.createLexicalBlockFile(task->getSubprogram(), file)));
}

} // namespace ravel::jit
