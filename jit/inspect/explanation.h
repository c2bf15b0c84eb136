#pragma once

// What the parts of `Specialization::explain` share.

#include "jit/program.h"
#include "lib/table.h"

namespace ravel::jit {

/// What makes a kernel slow. Findings with the same advice are listed together.
class Slowdowns {
public:
  void add(const std::string &finding, const std::string &advice);
  std::string text() const;

private:
  struct Group {
    std::string advice;
    std::vector<std::string> findings;
  };
  std::vector<Group> groups_;
};

/// Such as "step.cpp:12".
std::string line_of(const Op &op);

struct LoopTables {
  Table loops;
  Table accesses;
  Table checks;
};

/// How the lowering treats each loop, access and check of a program.
LoopTables explain_loops(const Program &program, Slowdowns &slowdowns);

} // namespace ravel::jit
