#include "kernels-ir/builder/trace.h"

#include "kernels-ir/builder/places.h"
#include "lib/data.h"
#include "lib/diagnostics.h"
#include "lib/on_exit.h"

#include <fmt/format.h>

#include <atomic>
#include <pthread.h>

namespace ravel::ir {
namespace {

constexpr int max_block_depth = 200;
constexpr std::size_t max_operations = 1 << 20;
constexpr const char *recursion_advice =
    "a helper may recurse over a type or a constant, but not on a run-time value: use a loop";

thread_local Trace *current = nullptr;

/// Whether less stack is left than reporting an error needs.
bool is_stack_nearly_full(const char *frame) {
  constexpr std::ptrdiff_t reserve = 64 << 10;
  thread_local const char *const bottom = [] {
    pthread_attr_t attributes;
    void *lowest = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &size);
      pthread_attr_destroy(&attributes);
    }
    return static_cast<const char *>(lowest);
  }();
  return frame > bottom && frame - bottom < reserve;
}

const char *frame_address() { return static_cast<const char *>(__builtin_frame_address(0)); }

Term parameter(Trace &t, int position) {
  const Argument &argument = t.arguments[position];
  const Type type = argument.type();
  if (argument.is_constant()) {
    const Data data(argument);
    const std::int64_t word = data.scalar_at(data.layout(), data.root());
    return data.layout().weak ? literal_term(t, type.scalar(), word)
                              : scalar_term(t, t.out.constant(type.scalar(), word));
  }
  const Term reference{Term::Form::reference, type,
                       t.emit({.code = Code::argument, .path = {position, &argument.layout_tree()}})};
  return type.kind() == Kind::scalar ? settle(t, reference) : reference;
}

void run_body(Trace &t, const KernelBody &body) {
  std::vector<Value> values;
  values.reserve(t.arguments.size());
  for (int position = 0; position < std::ssize(t.arguments); ++position)
    values.push_back(t.value(parameter(t, position)));
  if (const std::optional<Value> returned = body.trace(values)) {
    t.out.where = body.where;
    const Term result = harden(t, settle(t, t.term(*returned)), "returned from a kernel");
    t.out.function().result_type = result.type;
    t.emit({.code = Code::result, .operands = leaves_of(result)});
  }
}

} // namespace

Trace::Trace(Header header, const Options &given)
    : out(std::move(header), {.keep_products = true}), options(given), outer_(current),
      stack_top_(outer_ ? outer_->stack_top_ : frame_address()) {
  static std::atomic<std::uint32_t> traces = 0;
  serial_ = ++traces;
  current = this;
}

Trace::~Trace() { current = outer_; }

Trace &Trace::at(Location where) {
  if (!current)
    fail_at(where, Fault::scope, "a traced value is used outside a kernel's body",
            "values, variables and loops exist only while a ravel::Kernel runs its body, on that thread");
  if (where.line != 0)
    current->out.where = where;
  current->check_progress();
  return *current;
}

void Trace::check_progress() {
  // Asking the system about the stack is slow, so shallow bodies never do. The upper limit is for unlimited stacks.
  const std::ptrdiff_t stack_used = stack_top_ - frame_address();
  if (stack_used > (64 << 20) || (stack_used > (32 << 10) && is_stack_nearly_full(frame_address())))
    fail(Fault::endless_recursion, "tracing has used up the stack", recursion_advice);
  if (terms_.size() > 2 * max_operations)
    fail(Fault::endless_recursion, fmt::format("tracing has not ended after {} values", 2 * max_operations),
         recursion_advice);
}

const Term &Trace::term(const Traced &handle) const {
  if (handle.handle().trace == 0)
    fail(Fault::scope, "a Var or Place is used after it was moved from", "to exchange two of them, call ravel::swap");
  if (handle.handle().trace != serial_)
    fail(Fault::scope, "a value from another run of a kernel's body is used",
         "do not keep a Value or Var in a static, a global or a capture");
  return terms_[handle.handle().term];
}

Handle Trace::handle(Term term) {
  terms_.push_back(std::move(term));
  return {serial_, static_cast<std::uint32_t>(terms_.size() - 1)};
}

Id Trace::use(Id id) const {
  if (!out.is_visible(id))
    fail(Fault::scope, fmt::format("a value is used outside the block that made it, at line {}", out[id].where.line),
         "declare a Var before the block, and assign to it inside");
  return id;
}

Id Trace::emit(Op op) {
  for (const Id operand : op.operands)
    use(operand);
  if (out.function().ops.size() > max_operations)
    fail(Fault::too_large, fmt::format("the kernel has more than {} operations", max_operations),
         either("a C++ loop or a snapshot of a large fixed array is unrolled: use for_, and index the place itself",
                "every call is inlined, and a snapshot of a large fixed array is unrolled: loop, and index the place "
                "itself"));
  return out.emit(std::move(op));
}

Emitter::Draft Trace::block(Code owner, Statements fill) {
  if (out.depth() - function_depth_ >= max_block_depth)
    fail(Fault::endless_recursion, fmt::format("branches and loops are nested {} deep", max_block_depth),
         recursion_advice);
  const Location start = out.where;
  Emitter::Draft draft = out.block(owner, fill);
  out.where = start;
  return draft;
}

Emitter::Draft Trace::body_of(Enclosing inner, Statements fill) {
  const Code owner = inner.code;
  inner.depth = out.depth() + 1;
  enclosing.push_back(std::move(inner));
  const OnExit leave([this] { enclosing.pop_back(); });
  return block(owner, fill);
}

Emitter::Draft Trace::function_body(Statements fill) {
  ++function_depth_;
  Emitter::Draft draft = body_of({Code::scope}, fill);
  --function_depth_;
  return draft;
}

void Trace::fail(Fault fault, std::string reason, std::string advice) const {
  fail_at(out.where, fault, std::move(reason), std::move(advice));
}

Diagnostic Trace::about(const Path &path, Diagnostic diagnostic) const {
  diagnostic.argument = out.function().argument_number(path);
  diagnostic.path = out.function().text_of(path);
  return located(std::move(diagnostic), out.where);
}

void Trace::note_opaque(const Term &leaf, const char *use) {
  if (!noted_.insert(path_of(leaf)).second)
    return;
  opaque_uses.push_back(about(path_of(leaf), not_a_bitstype(leaf.type, {})));
  opaque_uses.back().use = use;
}

Function trace_kernel(const std::string &name, const std::vector<std::string> &parameters, const KernelBody &body,
                      std::span<const Argument> arguments, const Options &options) {
  Trace t({.name = name, .parameters = parameters}, options);
  t.arguments.assign(arguments.begin(), arguments.end());
  Trace::at(body.where);
  try {
    run_body(t, body);
  } catch (const Error &error) {
    if (t.opaque_uses.empty())
      throw;
    // Any other error may only be a consequence of the stand-in for an opaque leaf.
    if (error.fault() == Fault::unknown_field)
      t.opaque_uses.push_back(error.diagnostics().front());
  }
  throw_all(std::move(t.opaque_uses));
  return t.out.finish();
}

} // namespace ravel::ir
