#pragma once

// Ravel's IR: structured control flow over scalars. Records and tuples never reach it; the builder splits them.

#include "lib/layout_node.h"
#include "lib/scalar.h"

#include <ravel/error.h>

#include <deque>
#include <limits>
#include <span>

namespace ravel::ir {

using namespace detail;

/// An operation's position in its function. Operands come earlier than their users.
using Id = std::uint32_t;
constexpr Id no_op = std::numeric_limits<Id>::max();
using Block = std::vector<Id>;

enum class Code : std::uint8_t {
#define RAVEL_OP(name, nature, operands, blocks) name,
#include "kernels-ir/ir/ops.def"
};

/// What passes may do with an operation.
enum class Nature : std::uint8_t {
  pure,        ///< merge, drop, or evaluate anywhere, on the host too
  stable,      ///< merge or drop
  observer,    ///< drop; its value depends on earlier effects
  check,       ///< merge, but never drop
  declaration, ///< drop when unused
  parameter,   ///< leave at the head of its block
  effect,      ///< leave in order
  exit,        ///< an effect that ends its block
};

struct OpInfo {
  std::string_view name;
  Nature nature;
  int operands;
  int blocks;
};

inline constexpr OpInfo op_table[] = {
#define RAVEL_OP(name, nature, operands, blocks) {#name, Nature::nature, operands, blocks},
#include "kernels-ir/ir/ops.def"
};

constexpr const OpInfo &info(Code code) { return op_table[static_cast<int>(code)]; }

enum class Elementary : std::uint8_t {
#define RAVEL_UNARY(name) name,
#define RAVEL_BINARY(name) name,
#include "kernels-ir/ir/elementary.def"
};

inline constexpr std::string_view elementary_names[] = {
#define RAVEL_UNARY(name) #name,
#define RAVEL_BINARY(name) #name,
#include "kernels-ir/ir/elementary.def"
};

/// A node of one argument, in the layout that the argument was passed with.
struct Path {
  int argument = -1;
  const LayoutNode *node = nullptr;

  bool operator==(const Path &) const = default;
  auto operator<=>(const Path &other) const { return key() <=> other.key(); }
  std::pair<int, int> key() const { return {argument, node ? node->number : -1}; }
};

constexpr int warp_size = 32;
constexpr int most_threads_in_block = 1024;

/// An explicit grid is a parallel loop over blocks that ends in a parallel loop over threads. The last axis is x.
enum class Role : std::uint8_t { plain, blocks, threads };

struct Op {
  Code code;
  Scalar type = Scalar::i64; ///< of its result, or of what it stores
  std::vector<Id> operands{};
  std::int64_t value = 0;
  Path path{};
  std::vector<Block> blocks{};
  Location where{};
  Code combine = Code::add; ///< of an update or atomic
  bool unique = false;      ///< of an update: the author promises that no other iteration touches the place
  bool commutative = false; ///< of a reduction
  bool fetches = false;     ///< of an update or atomic: it gives the value that the place had
  Role role = Role::plain;  ///< of a parallel loop

  Nature nature() const { return info(code).nature; }
  bool repeats() const { return code == Code::for_ || code == Code::loop || code == Code::parallel; }
  /// What a break_ or continue_ counts.
  bool is_loop() const { return repeats() || code == Code::scope; }
  bool is_access() const { return code >= Code::read && code <= Code::atomic; }
  bool calls_library() const { return code == Code::elementary && value != static_cast<int>(Elementary::rsqrt); }
  bool is_warp_operation() const { return code == Code::shuffle || code == Code::ballot; }
  /// Its value is its first operand's, and only its place in the program matters.
  bool hands_on() const { return code == Code::check_index || code == Code::check_divisor || code == Code::guarded; }
  bool can_fail() const { return nature() == Nature::check || code == Code::assertion; }

  std::span<const Id> extents() const { return std::span(operands).first(value); }
  std::span<const Id> reductions() const { return std::span(operands).subspan(value); }
  std::span<const Id> variables() const { return std::span(operands).first(value); }
  std::span<const Id> identities() const { return std::span(operands).subspan(value); }
};

/// A word that the host reads from an argument at each launch and hands to the kernel.
struct Input {
  enum class Source : std::uint8_t {
    extent,   ///< of axis `value` of the sequence at `path`, which is `offset` bytes into fixed arrays
    stored,   ///< at `offset` in the argument's own object
    computed, ///< by `function`, from the container at `offset`
    object,   ///< the address of the argument's own object
    slot,     ///< word `value` of the table of the array, or of the staged copy
    // These have no path.
    log,        ///< the address of the words that a launch prints to
    block_size, ///< of one grid, which the target chooses; `value` tells them apart
  };
  Source source;
  Path path;
  std::int64_t offset = 0;
  std::int64_t value = 0;
  Scalar type = Scalar::i64;
  std::int64_t (*function)(const void *) = nullptr;
};

/// An array in the memory that a block of threads shares. Paths count these as arguments after the last parameter.
struct SharedArray {
  std::string name;
  std::vector<std::int64_t> slots; ///< its extents, and the offsets of its buffers in that memory
};

/// A line that a kernel prints: texts, with a value of each type between one and the next.
struct PrintedLine {
  std::vector<std::string> texts;
  std::vector<Type> types;
};

/// What one launch may print: a word for each line and one for each number in it.
constexpr std::int64_t log_words = 1 << 20;

/// All of a function but its operations.
struct Header {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<Input> inputs{};
  std::vector<std::string> messages{};
  std::vector<PrintedLine> printed{};
  std::vector<SharedArray> shared{};
  std::int64_t shared_bytes = 0; ///< of the grid that needs most
  std::optional<Type> result_type{};
  std::vector<std::shared_ptr<const void>> sources{}; ///< what locations in the kernel language point into

  Path add_shared(SharedArray array, const LayoutNode &layout) {
    shared.push_back(std::move(array));
    return {static_cast<int>(parameters.size() + shared.size()) - 1, &layout};
  }
  bool is_shared(const Path &path) const { return path.argument >= std::ssize(parameters); }
  const SharedArray &shared_array(const Path &path) const { return shared[path.argument - parameters.size()]; }
  /// Counted from 1, as diagnostics do, or 0 if the path is in no argument.
  int argument_number(const Path &path) const { return is_shared(path) ? 0 : path.argument + 1; }
  std::string text_of(const Path &path) const {
    return (is_shared(path) ? shared_array(path).name : parameters[path.argument]) + path.node->path;
  }
};

struct Function : Header {
  std::deque<Op> ops{};
  Block body{};

  const Op &operator[](Id id) const { return ops[id]; }

  std::optional<std::int64_t> constant(Id id) const {
    return ops[id].code == Code::constant ? std::optional(ops[id].value) : std::nullopt;
  }

  /// The value itself, behind any checks of it.
  Id unchecked(Id id) const {
    while (ops[id].hands_on())
      id = ops[id].operands[0];
    return id;
  }

  /// Calls `visit(id, op)` for each operation of a block and of those inside it, in program order.
  template <class Visit> void walk(const Block &block, const Visit &visit) const {
    for (const Id id : block) {
      visit(id, ops[id]);
      for (const Block &inner : ops[id].blocks)
        walk(inner, visit);
    }
  }
  template <class Visit> void walk(const Visit &visit) const { walk(body, visit); }

  /// Of a loop over blocks.
  const Op &threads_of(const Op &blocks) const { return ops[blocks.blocks[0].back()]; }
  /// That a loop over threads can have.
  int most_threads(const Op &threads) const;
  /// Whether any operation inside `op` has that code.
  bool contains(const Op &op, Code code) const;
  /// Whether `op` is or holds a break_ or continue_ of a loop around it.
  bool exits(const Op &op, int loops_inside = 0) const;
  /// Whether an iteration of the loop can end before its last operation.
  bool leaves_early(const Op &loop) const;
};

std::string print(const Function &function);

/// Throws an internal error that names `after` if the function is malformed.
void verify(const Function &function, std::string_view after);

} // namespace ravel::ir
