#include "kernels-ir/ir/fold.h"
#include "kernels-ir/ir/ir.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ravel::ir {
namespace {

std::string_view spelling(Code code) {
  const std::string_view name = info(code).name;
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

class Printer {
public:
  explicit Printer(const Function &function) : f_(function), numbers_(function.ops.size(), -1) {}

  std::string run() {
    text_ = fmt::format("kernel {}({})", f_.name, fmt::join(f_.parameters, ", "));
    if (f_.result_type)
      text_ += " -> " + f_.result_type->text();
    for (const SharedArray &array : f_.shared)
      text_ += fmt::format(" shares {}", fmt::join(array.slots, ":"));
    for (const PrintedLine &line : f_.printed) {
      text_ += fmt::format(" prints {:?}", line.texts.front());
      for (std::size_t i = 0; i < line.types.size(); ++i)
        text_ += fmt::format(" {} {:?}", line.types[i].text(), line.texts[i + 1]);
    }
    block(f_.body, 0, {});
    return std::move(text_) + "\n";
  }

private:
  void block(const Block &ops, int depth, std::string_view comment) {
    text_ += fmt::format(" {{{}\n", comment);
    for (const Id id : ops)
      if (f_[id].code != Code::constant)
        line(id, depth + 1);
    text_ += std::string(2 * depth, ' ') + "}";
  }

  void line(Id id, int depth) {
    const Op &op = f_[id];
    text_.append(2 * depth, ' ');
    const bool is_reference = op.code == Code::argument || op.code == Code::field || op.code == Code::element;
    const bool has_value = op.fetches || (op.nature() != Nature::effect && op.nature() != Nature::exit &&
                                          op.code != Code::check_length && op.code != Code::check_fit);
    if (has_value) {
      numbers_[id] = next_number_++;
      text_ +=
          name(id) + (is_reference || op.code == Code::reduction ? "" : fmt::format(": {}", name_of(op.type))) + " = ";
    }
    text_ += op.code == Code::elementary ? elementary_names[op.value] : spelling(op.code);
    for (std::size_t i = 0; i < op.operands.size(); ++i)
      text_ += (i == 0 ? " " : ", ") + name(op.operands[i]);
    text_ += attributes(op);
    if (op.path.node)
      text_ += " @" + f_.text_of(op.path);

    std::string comment;
    if (const std::string_view file = op.where.file; op.where.line > 0 && (!has_value || op.can_fail()))
      comment = fmt::format("  ; {}:{}", file.substr(file.rfind('/') + 1), op.where.line);
    if (op.blocks.empty())
      text_ += comment;
    else
      block(op.blocks[0], depth, comment);
    if (op.blocks.size() > 1 && !op.blocks[1].empty()) {
      text_ += " else";
      block(op.blocks[1], depth, {});
    }
    text_ += '\n';
  }

  std::string attributes(const Op &op) const {
    switch (op.code) {
    case Code::input: return describe(f_.inputs[op.value]);
    case Code::index:
    case Code::operand: return fmt::format(" {}", op.value);
    case Code::extent: return fmt::format(" axis {}", op.value);
    case Code::update: return fmt::format(" by {}{}", spelling(op.combine), op.unique ? " unique" : "");
    case Code::atomic: return fmt::format(" {:+} by {}", op.value, spelling(op.combine));
    case Code::read:
    case Code::read_fixed:
    case Code::write: return fmt::format(" {:+}", op.value);
    case Code::check_fit: return fmt::format(" in {}", name_of(static_cast<Scalar>(op.value)));
    case Code::parallel: return op.role == Role::blocks ? " blocks" : op.role == Role::threads ? " threads" : "";
    case Code::assertion: return fmt::format(" {:?}", f_.messages[op.value]);
    case Code::reduction: return op.commutative ? " commutative" : " ordered";
    case Code::break_:
    case Code::continue_: return op.value > 0 ? fmt::format(" past {}", op.value) : "";
    default: return "";
    }
  }

  std::string describe(const Input &input) const {
    const std::string path = input.path.node ? f_.text_of(input.path) : "";
    switch (input.source) {
    case Input::Source::log: return " address of the log";
    case Input::Source::block_size: return " chosen block size";
    case Input::Source::extent: return fmt::format(" extent {} of {} {:+}", input.value, path, input.offset);
    case Input::Source::stored: return fmt::format(" {} at byte {}", path, input.offset);
    case Input::Source::computed: return fmt::format(" computed from {} at byte {}", path, input.offset);
    case Input::Source::object: return " address of " + path;
    case Input::Source::slot: break;
    }
    return fmt::format(" slot {} of {}", input.value, path);
  }

  std::string name(Id id) const {
    const Op &op = f_[id];
    if (op.code != Code::constant)
      return fmt::format("%{}", numbers_[id]);
    const bool needs_type = op.type != Scalar::i64 && op.type != Scalar::boolean;
    return number_text(op.type, op.value) + (needs_type ? fmt::format(":{}", name_of(op.type)) : "");
  }

  const Function &f_;
  std::vector<int> numbers_;
  int next_number_ = 0;
  std::string text_;
};

} // namespace

std::string print(const Function &function) { return Printer(function).run(); }

} // namespace ravel::ir
