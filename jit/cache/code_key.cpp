// Each struct is taken apart by a structured binding, so a new member does not compile until it is dealt with here.

#include "jit/cache/code_key.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/BLAKE3.h>

#include <elf.h>

/// The linker defines this as the start of the library.
extern "C" __attribute__((visibility("hidden"))) const Elf64_Ehdr __ehdr_start; // NOLINT(bugprone-reserved-identifier)

namespace ravel::jit {
namespace {

/// Among them is the build ID, which is the linker's hash of the whole library.
std::vector<std::string_view> notes_of_this_library() {
  const auto at = [](std::uint64_t offset) {
    return pointer_at(address_of(&__ehdr_start) + static_cast<std::int64_t>(offset));
  };
  std::vector<std::string_view> notes;
  for (const Elf64_Phdr &segment :
       std::span(static_cast<const Elf64_Phdr *>(at(__ehdr_start.e_phoff)), __ehdr_start.e_phnum))
    if (segment.p_type == PT_NOTE)
      notes.emplace_back(static_cast<const char *>(at(segment.p_vaddr)), segment.p_memsz);
  return notes;
}

class KeyWriter {
public:
  template <class... T> void add(const T &...parts) { (write(parts), ...); }

  Digest digest() const { return llvm::BLAKE3::hash<sizeof(Digest)>(bytes_); }

private:
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void write(T number) {
    const auto *first = reinterpret_cast<const std::uint8_t *>(&number);
    bytes_.append(first, first + sizeof number);
  }

  template <std::ranges::sized_range Range> void write(const Range &range) {
    write(static_cast<std::uint32_t>(range.size()));
    for (const auto &each : range)
      write(each);
  }

  template <class First, class Second> void write(const std::pair<First, Second> &pair) {
    add(pair.first, pair.second);
  }

  void write(const Machine &machine) {
    const auto &[triple, cpu, features] = machine;
    add(triple, cpu, features);
  }

  void write(const Program &program) {
    // The schedule follows from the function, and the types are for messages.
    const auto &[function, types, target, options, schedule, loops] = program;
    add(static_cast<const Header &>(function), function.ops, function.body, register_bytes(target), options, loops);
  }

  void write(const Options &options) {
    const auto &[floats, bounds_checks, vectorize, bake_constants, disk_cache, interrupt, print] = options;
    add(floats, bounds_checks, vectorize, interrupt != nullptr);
  }

  void write(const LoopShape &shape) {
    const auto &[width, partial_words, ordered, cost, atomic_share, obstacles, most_threads, chosen_size] = shape;
    add(width, partial_words, ordered, cost.value_or(-1), most_threads, chosen_size);
  }

  void write(const Header &header) {
    const auto &[name, parameters, inputs, messages, printed, shared, shared_bytes, result_type, sources] = header;
    add(parameters.size(), inputs, shared_bytes);
  }

  /// To generated code an input is a word, wherever the host finds it.
  void write(const Input &input) { add(input.source, input.type); }

  void write(const Op &op) {
    const auto &[code, type, operands, value, path, blocks, where, combine, unique, commutative, fetches, role] = op;
    add(code, type, operands, value, path.key(), blocks, combine, unique, commutative, fetches, role);
  }

  llvm::SmallVector<std::uint8_t, 8192> bytes_;
};

} // namespace

Digest code_key(const Program &program, const Machine &machine, std::string_view form) {
  KeyWriter key;
  key.add(notes_of_this_library(), std::string_view(LLVM_VERSION_STRING), machine, program, form);
  return key.digest();
}

Digest assembly_key(std::string_view ptx, std::string_view assembler) {
  KeyWriter key;
  key.add(assembler, ptx);
  return key.digest();
}

} // namespace ravel::jit
