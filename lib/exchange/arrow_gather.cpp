#include "lib/exchange/arrow_gather.h"

#include "lib/data.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace ravel::detail {
namespace {

using Entries = std::vector<ArrowEntry>;

/// The values of several dictionaries as one. Each keeps its order, and values that are bytes appear once.
class JoinedDictionary {
public:
  explicit JoinedDictionary(const ArrowField &whole) : whole_(whole), field_(whole.children[0]) {}

  std::int64_t index_of(const ArrowArray &dictionary, std::int64_t index) {
    const auto [known, is_new] = indices_.try_emplace(&dictionary);
    for (std::int64_t i = 0; is_new && i < dictionary.length; ++i)
      known->second.push_back(add({&dictionary, i}));
    if (is_new && indices_.size() > 1 && (whole_.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 &&
        !std::ranges::is_sorted(known->second))
      refuse(whole_, Fault::unsupported, "joins ordered dictionaries whose orders differ",
             "give all chunks one dictionary first");
    return known->second[index];
  }

  Entries values;

private:
  std::int64_t add(const ArrowEntry &value) {
    if (is_bytes(field_) && value.is_valid(field_))
      if (const auto [known, is_new] = by_bytes_.try_emplace(bytes_of(field_, value), std::ssize(values)); !is_new)
        return known->second;
    values.push_back(value);
    return std::ssize(values) - 1;
  }

  const ArrowField &whole_;
  const ArrowField &field_; ///< of the values
  std::unordered_map<const ArrowArray *, std::vector<std::int64_t>> indices_;
  std::unordered_map<std::string_view, std::int64_t> by_bytes_;
};

class Gatherer {
public:
  Gatherer(const ArrowField &field, std::span<const ArrowEntry> entries)
      : field_(field), entries_(entries), count_(std::ssize(entries)), made_{.length = count_} {}

  Outgoing run() && {
    if (field_.has_validity())
      made_.buffers.push_back(nullptr);
    add_values();
    if (field_.has_validity()) {
      made_.add_bits([&](std::int64_t i) { return is_valid(i); });
      made_.use_last_as_validity();
    }
    return std::move(made_);
  }

private:
  bool is_valid(std::int64_t i) const { return entries_[i].is_valid(field_); }

  void add_child(const Entries &entries) {
    made_.children.push_back(gather(field_.children[made_.children.size()], entries));
  }

  void add_values() {
    using enum ArrowForm;
    switch (field_.form) {
    case null: made_.null_count = count_; return;
    case boolean:
      return made_.add_bits(
          [&](std::int64_t i) { return is_valid(i) && bit_at(entries_[i].array->buffers[1], entries_[i].position()); });
    case list:
    case list_view: return add_lists();
    case fixed_list: return add_fixed_lists();
    case record: return add_members();
    case sparse_union:
    case dense_union: return add_union();
    case run_ends: return add_runs();
    case dictionary: return add_dictionary();
    case number:
    case fixed_bytes:
    case bytes:
    case byte_views: break;
    }
    made_ = array_of_bytes(field_, count_, [&](std::int64_t i) {
      return is_valid(i) ? bytes_of(field_, entries_[i]) : std::string_view();
    });
  }

  void add_lists() {
    const bool has_sizes = field_.form == ArrowForm::list_view;
    Entries items;
    std::vector<std::int64_t> offsets{0};
    for (const ArrowEntry &row : entries_) {
      if (row.is_valid(field_)) {
        const ArrowArray *child = row.array->children[0];
        const std::int64_t begin = row.word(1, field_.scalar);
        const std::int64_t end =
            has_sizes ? HostMachine::add(begin, row.word(2, field_.scalar)) : row.word(1, field_.scalar, 1);
        expect_within(field_, row, begin, end, child->length);
        for (std::int64_t item = begin; item < end; ++item)
          items.push_back({child, item});
      }
      offsets.push_back(std::ssize(items));
    }
    made_.add_offsets(field_, count_ + 1, [&](std::int64_t i) { return offsets[i]; });
    if (has_sizes)
      made_.add_offsets(field_, count_, [&](std::int64_t i) { return offsets[i + 1] - offsets[i]; });
    add_child(items);
  }

  void add_fixed_lists() {
    Entries items;
    for (const ArrowEntry &row : entries_)
      for (std::int64_t k = 0; k < field_.width; ++k)
        items.push_back(row.array ? ArrowEntry{row.array->children[0], row.position() * field_.width + k} : row);
    add_child(items);
  }

  void add_members() {
    Entries members(count_);
    for (std::size_t child = 0; child < field_.children.size(); ++child) {
      std::ranges::transform(entries_, members.begin(), [&](const ArrowEntry &entry) { return entry.member(child); });
      add_child(members);
    }
  }

  /// A union has no nulls of its own, so its first child holds them.
  std::size_t chosen_child(const ArrowEntry &entry) const {
    const std::int64_t id = entry.array ? entry.word(0, Scalar::i8) : field_.type_ids.empty() ? 0 : field_.type_ids[0];
    const auto found = std::ranges::find(field_.type_ids, id);
    if (found == field_.type_ids.end())
      refuse(field_, Fault::bad_layout,
             fmt::format("row {} has the type id {}, which its union lacks", entry.index, id));
    return found - field_.type_ids.begin();
  }

  void add_union() {
    std::uint8_t *ids = made_.add_buffer(count_);
    for (const ArrowEntry &entry : entries_)
      *ids++ = field_.type_ids[chosen_child(entry)];
    if (field_.form == ArrowForm::sparse_union)
      return add_members();
    std::vector<Entries> members(field_.children.size());
    made_.add_offsets(field_, count_, [&](std::int64_t i) {
      const ArrowEntry &entry = entries_[i];
      const std::size_t child = chosen_child(entry);
      ArrowEntry &member = members[child].emplace_back();
      if (entry.array) {
        member = {entry.array->children[child], entry.word(1, Scalar::i32)};
        expect_within(field_, entry, member.index, member.index + 1, member.array->length);
      }
      return std::ssize(members[child]) - 1;
    });
    for (const Entries &each : members)
      add_child(each);
  }

  ArrowEntry value_of_run(const ArrowEntry &entry) const {
    const auto runs = std::views::iota(std::int64_t{0}, entry.array->children[0]->length);
    const auto is_before = [&](std::int64_t run) {
      return ArrowEntry{entry.array->children[0], run}.word(1, field_.children[0].scalar) <= entry.position();
    };
    const ArrowEntry value{entry.array->children[1],
                           static_cast<std::int64_t>(std::ranges::partition_point(runs, is_before) - runs.begin())};
    if (value.index >= std::min<std::int64_t>(std::ssize(runs), value.array->length))
      refuse(field_, Fault::bad_offsets, fmt::format("row {} lies past its last run", entry.index));
    return value;
  }

  void add_runs() {
    Entries values;
    std::vector<std::int64_t> ends;
    for (const ArrowEntry &entry : entries_) {
      const ArrowEntry value = entry.array ? value_of_run(entry) : entry;
      if (values.empty() || values.back() != value) {
        values.push_back(value);
        ends.push_back(ends.empty() ? 0 : ends.back());
      }
      ++ends.back();
    }
    Outgoing &first = made_.children.emplace_back(Outgoing{.length = std::ssize(ends), .buffers = {nullptr}});
    first.add_offsets(field_.children[0], first.length, [&](std::int64_t run) { return ends[run]; });
    add_child(values);
  }

  void add_dictionary() {
    JoinedDictionary joined(field_);
    made_.add_offsets(field_, count_, [&](std::int64_t i) -> std::int64_t {
      if (!is_valid(i))
        return 0;
      const ArrowArray &dictionary = *entries_[i].array->dictionary;
      const std::int64_t index = entries_[i].word(1, field_.scalar);
      if (index < 0 || index >= dictionary.length)
        refuse(
            field_, Fault::out_of_range,
            fmt::format("row {} has the index {} in a dictionary of {}", entries_[i].index, index, dictionary.length));
      return joined.index_of(dictionary, index);
    });
    add_child(joined.values);
    made_.has_dictionary = true;
  }

  const ArrowField &field_;
  std::span<const ArrowEntry> entries_;
  std::int64_t count_;
  Outgoing made_;
};

} // namespace

Outgoing gather(const ArrowField &field, std::span<const ArrowEntry> entries) { return Gatherer(field, entries).run(); }

} // namespace ravel::detail
