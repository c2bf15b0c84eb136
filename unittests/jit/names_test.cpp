// Names and text that users choose, which may come from a data file.

#include "unittests/process/fresh_process.h"

namespace ravel::test {
namespace {

using namespace std::string_literals;

/// It would end a string, a comment, a statement or a format in PTX, assembly, LLVM IR and {fmt}.
std::string awkward(const std::string &role) { return "Zq" + role + "\"';*/\n}{0}%s\\ é\n.entry x(){trap;}\0Zq"s; }

TEST_P(EveryDevice, NamesAndTextReachMessagesButNeverCode) {
  const std::string file = awkward("file");
  std::vector<std::string> lines;
  Options given = options();
  given.print = [&](const std::string &line) { lines.push_back(line); };
  const Kernel named(
      awkward("kernel"), {awkward("parameter"), "k"},
      [&](Value items, Value k) {
        const Location where(file.c_str(), 1);
        parallel(items.size(), [&](Value i) { items[i][awkward("field")] += 1; }, where);
        print(awkward("print"));
        assert_(Operand(k != 1, where), awkward("assertion"));
        items[k][awkward("field")] += 10;
      },
      given);
  Array items = zeros(device(), Type::record({{awkward("field"), Scalar::i32}}, awkward("type")), {2});

  const Specialization code = named.specialize(device().target(), items, 0);
  for (const Stage stage : {Stage::llvm, device().is_gpu() ? Stage::ptx : Stage::assembly})
    EXPECT_THAT(code.text(stage), testing::Not(testing::HasSubstr("Zq")));

  named(device(), items, 0);
  EXPECT_THAT(items.leaves().front().values.as<std::vector<int>>(), testing::ElementsAre(11, 1));
  EXPECT_THAT(lines, testing::ElementsAre(awkward("print")));
  const Error failed = error_of([&] { named(device(), items, 1); });
  EXPECT_EQ(failed.kernel(), awkward("kernel"));
  EXPECT_THAT(failed.diagnostics().front().reason, testing::HasSubstr(awkward("assertion")));
  EXPECT_EQ(error_of([&] { named(device(), items, 2); }).diagnostics().front().path, awkward("parameter"));
}

TEST_F(CudaDevice, LineInformationKeepsAFilesNameInsideItsQuotes) {
  const ScopedVariable lines("RAVEL_LINE_INFO", "1");
  const Location where("a\"\n.entry x(){trap;}\\", 1);
  const Kernel store("store", {"items"}, [=](Value items) { items[Key(0, where)] = Operand(7, where); }, {}, where);
  std::vector<int> items(1);
  EXPECT_THAT(
      store.specialize(cuda().target(), items).text(Stage::ptx),
      testing::AllOf(testing::HasSubstr("\"a??.entry x(){trap;}?\""), testing::Not(testing::HasSubstr("\n.entry x"))));
  store(cuda(), items);
  EXPECT_EQ(items[0], 7);
}

} // namespace
} // namespace ravel::test
