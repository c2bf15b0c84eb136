#include "lib/formats/npy_header.h"

#include "lib/data.h"
#include "lib/diagnostics.h"
#include "lib/formats/encoding.h"
#include "lib/formats/python_literal.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace ravel::detail {
namespace {

using Form = Dtype::Form;
using Syntax = PythonLiteral::Form;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::int64_t length_offset = magic.size() + 2;
constexpr std::int64_t max_header_bytes = 1 << 20;
constexpr std::size_t max_fields = 1 << 14;
/// Beyond one for each byte of the file.
constexpr std::int64_t max_empty_values = 1 << 20;
constexpr std::int64_t max_bytes = std::int64_t{1} << 60;

constexpr int length_bytes(int version) { return version == 1 ? 2 : 4; }

std::int64_t bounded(Wide size, const PythonLiteral &where) {
  if (size > max_bytes)
    refuse_header(where.offset, "the header describes more than 2^60 bytes");
  return static_cast<std::int64_t>(size);
}

std::vector<std::int64_t> parse_shape(const PythonLiteral &shape) {
  const bool is_tuple = shape.form == Syntax::tuple;
  std::vector<std::int64_t> extents;
  std::int64_t reach = 1;
  for (const PythonLiteral &extent : is_tuple ? std::span(shape.items) : std::span(&shape, 1)) {
    if (extent.form != Syntax::integer || extent.integer < 0)
      refuse_header(extent.offset, "a shape must hold whole numbers from 0 to 2^60");
    // An extent of 0 must not hide others whose product overflows.
    reach = bounded(Wide{reach} * std::max<std::int64_t>(extent.integer, 1), extent);
    extents.push_back(extent.integer);
  }
  if (extents.size() > max_rank)
    refuse_header(shape.offset, fmt::format("a shape has {} axes, and the limit is {}", extents.size(), max_rank));
  return extents;
}

Dtype scalar(Scalar type, bool is_big_endian) {
  return {.form = Form::scalar, .stored = type, .size = size_of(type), .is_big_endian = is_big_endian};
}

Dtype repeated(Form form, Dtype element, std::int64_t length, const PythonLiteral &where) {
  if (element.size == 0 && length > 1)
    refuse_header(where.offset, "a subarray repeats something that takes no bytes");
  Dtype array{.form = form,
              .stored = Type::fixed_array(element.stored, length),
              .layout = element.layout,
              .size = bounded(Wide{element.size} * length, where)};
  array.parts.push_back(std::move(element));
  return array;
}

std::optional<Dtype> number(char kind, std::int64_t size, bool is_big_endian) {
  if (kind == 'c' && (size == 8 || size == 16)) {
    const Dtype part = scalar(size == 8 ? Scalar::f32 : Scalar::f64, is_big_endian);
    return Dtype{
        .form = Form::record, .stored = Type::complex(part.stored.scalar()), .size = size, .parts = {part, part}};
  }
  for (std::size_t i = 0; i < std::size(scalar_facts); ++i)
    if (const auto type = static_cast<Scalar>(i);
        saved_as(type) == type && size_of(type) == size && dtype_code(type)[1] == kind)
      return scalar(type, is_big_endian);
  return std::nullopt;
}

/// Such as `<f8`, `|S5` or `<M8[ns]`.
Dtype parse_code(const PythonLiteral &descr) {
  std::string_view code = descr.text;
  const bool is_big_endian = code.starts_with('>');
  code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O'))
    fail(Fault::file, fmt::format("at byte {}, the dtype holds pickled Python objects", descr.offset),
         "convert them to numbers or strings with astype, or save lists of varying length as JSON");
  const char kind = code.empty() ? '\0' : code.front();
  if (kind == 'M' || kind == 'm')
    code = code.substr(0, code.find('['));
  std::int64_t count = -1;
  const char *const end = code.data() + code.size();
  if (code.size() > 1 && std::from_chars(code.data() + 1, end, count).ptr == end && count >= 0) {
    if (std::optional<Dtype> known = number(kind, count, is_big_endian))
      return *known;
    if (kind == 'U')
      return repeated(Form::unicode, scalar(Scalar::u32, is_big_endian), count, descr);
    if (kind == 'S' || kind == 'V')
      return repeated(kind == 'S' ? Form::bytes : Form::subarray, scalar(Scalar::u8, false), count, descr);
    if (kind == 'f' || kind == 'c' || kind == 'M' || kind == 'm') {
      Dtype skipped = repeated(Form::unusable, scalar(Scalar::u8, false), count, descr);
      skipped.code = printable(descr.text);
      return skipped;
    }
  }
  refuse_header(descr.offset, fmt::format("'{}' is not a dtype", printable(descr.text)));
}

Dtype parse_dtype(const PythonLiteral &descr);

/// The values in one element that take none of the file, such as strings of length 0. They do take memory and time.
double empty_values(const Dtype &dtype) {
  double count = 0;
  for (const Dtype &part : dtype.parts)
    count += empty_values(part);
  return count * (dtype.form == Form::subarray ? static_cast<double>(dtype.stored.length()) : 1) + (dtype.size == 0);
}

Dtype with_shape(Dtype dtype, const PythonLiteral &shape) {
  for (std::vector<std::int64_t> extents = parse_shape(shape); !extents.empty(); extents.pop_back())
    dtype = repeated(Form::subarray, std::move(dtype), extents.back(), shape);
  return dtype;
}

/// A name is a string, or a title and a string.
const std::string &field_name(const PythonLiteral &name) {
  const PythonLiteral &own = name.form == Syntax::tuple && name.items.size() == 2 ? name.items.back() : name;
  if (own.form != Syntax::string)
    refuse_header(own.offset, "a field's name must be a string");
  return own.text;
}

Dtype parse_record(const PythonLiteral &descr) {
  if (descr.items.size() > max_fields)
    refuse_header(descr.offset, fmt::format("a dtype has more than {} fields", max_fields));
  std::vector<Field> fields;
  std::vector<Layout::Member> members;
  std::vector<Dtype> parts;
  std::int64_t size = 0;
  for (const PythonLiteral &field : descr.items) {
    if (field.form == Syntax::dict || field.items.size() < 2 || field.items.size() > 3)
      refuse_header(field.offset, "a field must be (name, dtype) or (name, dtype, shape)");
    const std::string &name = field_name(field.items[0]);
    Dtype part = parse_dtype(field.items[1]);
    if (field.items.size() == 3)
      part = with_shape(std::move(part), field.items[2]);
    const std::int64_t offset = std::exchange(size, bounded(Wide{size} + part.size, field));
    if (const bool is_padding = name.empty() && field.items[1].text.find('V') != std::string::npos; is_padding)
      continue;
    fields.push_back({name, part.stored});
    members.push_back({static_cast<std::size_t>(offset), part.layout});
    parts.push_back(std::move(part));
  }
  return {.form = Form::record,
          .stored = Type::record(std::move(fields)),
          .layout = Layout::structure(size, std::move(members)),
          .size = size,
          .parts = std::move(parts)};
}

Dtype parse_dtype(const PythonLiteral &descr) {
  if (descr.form == Syntax::string)
    return parse_code(descr);
  if (descr.form == Syntax::list)
    return parse_record(descr);
  if (descr.form != Syntax::tuple || descr.items.size() != 2)
    refuse_header(descr.offset, "a dtype must be a string or a list of fields");
  return with_shape(parse_dtype(descr.items[0]), descr.items[1]);
}

const PythonLiteral &entry(const PythonLiteral &header, std::string_view key) {
  for (std::size_t i = 0; header.form == Syntax::dict && i < header.items.size(); i += 2)
    if (header.items[i].text == key)
      return header.items[i + 1];
  refuse_header(header.offset, fmt::format("the header has no '{}'", key));
}

void expect_size(const InputFile &file, std::int64_t needed, std::string_view part) {
  if (file.size() < needed)
    fail(Fault::file, fmt::format("it ends at byte {}, but {} should reach byte {}", file.size(), part, needed),
         "the file may have been cut short; copy or write it again");
}

std::string read_header_bytes(const InputFile &file, std::int64_t offset, std::int64_t count) {
  expect_size(file, offset + count, "its header");
  std::string bytes(count, '\0');
  file.read(offset, bytes.data(), count);
  return bytes;
}

int read_version(const InputFile &file) {
  const std::string start = read_header_bytes(file, 0, length_offset);
  if (!start.starts_with(magic))
    fail(Fault::file, "at byte 0, it lacks the signature of a .npy file",
         start.starts_with("PK") ? "it looks like a .npz archive; unzip it, and load the files inside"
                                 : "write it with numpy.save, or give it the extension of its format");
  const int major = static_cast<unsigned char>(start[magic.size()]);
  const int minor = static_cast<unsigned char>(start[magic.size() + 1]);
  if (major < 1 || major > 3 || minor != 0)
    refuse_header(magic.size(), fmt::format("the format's version is {}.{}, not 1.0, 2.0 or 3.0", major, minor));
  return major;
}

} // namespace

NpyHeader read_npy_header(const InputFile &file) {
  const int version = read_version(file);
  std::int64_t length = 0;
  read_header_bytes(file, length_offset, length_bytes(version)).copy(reinterpret_cast<char *>(&length), sizeof length);
  if (length > max_header_bytes)
    refuse_header(length_offset,
                  fmt::format("the header takes {} bytes, and the limit is {}", length, max_header_bytes));
  const std::int64_t text_offset = length_offset + length_bytes(version);
  const PythonLiteral dict =
      parse_python_literal(read_header_bytes(file, text_offset, length), text_offset, version == 3);

  const PythonLiteral &order = entry(dict, "fortran_order");
  if (order.text != "True" && order.text != "False")
    refuse_header(order.offset, "'fortran_order' must be True or False");
  const PythonLiteral &shape = entry(dict, "shape");
  NpyHeader header{parse_dtype(entry(dict, "descr")), parse_shape(shape), 1, order.text == "True",
                   text_offset + length};
  if (header.shape.empty())
    header.shape = {1};
  for (const std::int64_t extent : header.shape)
    header.count *= extent;
  if (const double empty = empty_values(header.dtype) * static_cast<double>(header.count);
      empty > static_cast<double>(max_empty_values + file.size()))
    refuse_header(shape.offset, fmt::format("there are {} values that take no bytes", empty));
  expect_size(file, header.data_offset + bounded(Wide{header.count} * header.dtype.size, shape),
              "the data of shape " + shape_text(header.shape));
  return header;
}

std::string npy_header_bytes(std::string_view descr, const std::vector<std::int64_t> &shape) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", descr, shape_text(shape));
  constexpr std::int64_t alignment = 64;
  // The oldest version that can hold it, which the most readers know.
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  const int version = !is_ascii ? 3 : text.size() + alignment > UINT16_MAX ? 2 : 1;
  const std::int64_t text_offset = length_offset + length_bytes(version);
  const std::int64_t length = round_up(text_offset + std::ssize(text) + 1, alignment) - text_offset;
  text.resize(length - 1, ' ');
  return fmt::format("{}{:c}{:c}{}{}\n", magic, version, 0,
                     std::string_view(reinterpret_cast<const char *>(&length), length_bytes(version)), text);
}

std::string dtype_code(Scalar type) {
  // The first letters of Ravel's names are NumPy's kinds.
  return fmt::format("{}{}{}", size_of(type) == 1 ? '|' : '<', name_of(type).front(), size_of(type));
}

std::string shape_text(const std::vector<std::int64_t> &shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

} // namespace ravel::detail
