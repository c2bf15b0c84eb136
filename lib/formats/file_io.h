#pragma once

// Reading and replacing files, whatever their format.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace ravel::detail {

/// An open file descriptor, or a negative number.
class Descriptor {
public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() { reset(-1); }

  int get() const { return number_; }
  void reset(int number);

private:
  int number_;
};

/// A regular file, open for reading.
class InputFile {
public:
  explicit InputFile(const std::string &path);

  std::int64_t size() const { return size_; }
  /// Reads exactly that many bytes, or throws.
  void read(std::int64_t offset, void *to, std::int64_t bytes) const;

private:
  Descriptor descriptor_;
  std::int64_t size_ = 0;
};

/// The next contents of a file. They gather in a temporary file beside it, which takes its place on `commit`.
class OutputFile {
public:
  /// How much a writer should gather for each call of `write`.
  static constexpr std::size_t piece_bytes = 1 << 20;

  explicit OutputFile(const std::string &path);
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;
};

} // namespace ravel::detail
