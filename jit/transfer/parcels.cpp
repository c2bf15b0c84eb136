#include "jit/transfer/parcels.h"

#include "jit/transfer/row_packing.h"
#include "jit/transfer/transfer.h"
#include "lib/memo.h"
#include "lib/row_lengths.h"

#include <algorithm>

namespace ravel::jit {
namespace {

constexpr auto parcel_bytes = static_cast<std::int64_t>(largest_piece);
/// Downloads overlap with unpacking within a batch, which waits on the GPU as a whole.
constexpr std::size_t parcels_per_batch = 8;
/// The rows that are counted at a time, in search of those that fill a parcel.
constexpr std::int64_t rows_per_guess = 8192;

Carrier plan_carrier(const Pair &pair, Side side) {
  const LayoutNode &items = *pair.nodes[side];
  const Type type = Type::list(items.type);
  std::vector<bool> keep(type.node().nodes);
  keep[0] = true;
  bool has_short_offsets = true;
  for_each_pair(pair, [&](const Pair &part) {
    const LayoutNode &node = *part.nodes[side];
    keep[1 + node.number - items.number] = true;
    has_short_offsets &= !is_sequence(node.type) || node.start.type == Scalar::i32;
  });
  const auto arranged = [&](const Layout &layout) {
    Plan plan = plan_layout(type, has_short_offsets ? layout.with_32_bit_offsets() : layout, {.keep = &keep});
    const LayoutNode &element = plan.layout->element();
    return Carrier{std::move(plan), {&pair_up(element, *pair.nodes[target]), &pair_up(*pair.nodes[source], element)}};
  };
  if (std::ranges::find(keep, false) == keep.end()) {
    Carrier structs = arranged(Layout::aos());
    if (is_plain_bytes(*structs.legs[other(side)]))
      return structs;
  }
  return arranged(Layout::soa());
}

/// Some items, on their way.
struct Parcel {
  const Carrier *carrier;
  ItemBox box;
  /// For each sequence of the carrier, by number: its items, and the number that the GPU's array gives the first.
  std::vector<std::int64_t> counts;
  std::vector<std::int64_t> starts{};
};

class Shipment {
public:
  Shipment(const Transfer &transfer, const Pair &pair, ItemBox &box, Lengths lengths)
      : transfer_(transfer), host_(transfer.is_on_host(source) ? source : target), gpu_(other(host_)),
        space_(*transfer.spaces[gpu_]), sends_lengths_(lengths == Lengths::unwritten) {
    if (!pair.has_sequence) {
      box.sort_by(gpu_);
      set_aside_repeats(box);
      return;
    }
    next_.resize(pair.nodes[gpu_]->number + pair.type().node().nodes);
    const Route &route = route_of(pair);
    const std::vector<Stretch> ranges =
        sends_lengths_ ? std::vector<Stretch>(route.levels.size()) : level_ranges(route, transfer, gpu_, box);
    for (std::size_t level = 1; level < ranges.size(); ++level) {
      const LayoutNode &sequence = *route.levels[level].sequence->nodes[gpu_];
      next_[sequence.number] = ranges[level].begin;
      // Where there turn out to be no rows, no parcel brings this one.
      if (sends_lengths_ && sequence.form == Extents::end_offset)
        space_.zero(transfer.data[gpu_].locate(sequence.start.site, {}), size_of(sequence.start.type));
    }
  }

  void ship(const Pair &pair, const ItemBox &box) {
    const Carrier &carrier = carrier_for(pair, gpu_);
    for (std::int64_t done = 0; done < box.storage[0].extent;) {
      Parcel parcel = fill(carrier, box.part(done, box.storage[0].extent - done));
      done += parcel.box.storage[0].extent;
      if (bytes_of(parcel, true) <= parcel_bytes)
        send(pair, std::move(parcel));
      else
        break_up(pair, std::move(parcel));
    }
  }

  void finish() {
    if (batch_.empty())
      return;
    std::int64_t piece = 0;
    for (const Parcel &parcel : batch_)
      piece = std::max(piece, bytes_of(parcel, false));
    piece = batch_.size() > 1 ? round_up(piece, buffer_alignment) : piece;
    const std::int64_t bytes = (std::ssize(batch_) - 1) * piece + bytes_of(batch_.back(), false);
    const std::shared_ptr<void> waiting = space_.allocate(bytes);
    for (std::size_t i = 0; i < batch_.size(); ++i)
      exchange_on_gpu(batch_[i], address_of(waiting.get()) + i * piece);
    const auto unpack = [&](void *memory, std::size_t offset, std::size_t) {
      exchange_on_host(batch_[offset / piece], address_of(memory));
    };
    if (piece <= parcel_bytes) {
      space_.download_pieces(address_of(waiting.get()), bytes, piece, unpack);
    } else {
      const std::shared_ptr<void> memory = host_memory().allocate(bytes);
      space_.download(memory.get(), address_of(waiting.get()), bytes);
      unpack(memory.get(), 0, bytes);
    }
    batch_.clear();
  }

private:
  /// Items that the source repeats go up once.
  void set_aside_repeats(ItemBox &box) {
    for (ItemBox::Axis &axis : box.axes())
      if (host_ == source && axis.step[source] == 0) {
        repeats_.push_back(axis);
        axis.extent = 1;
      }
    box.simplify();
  }

  /// As many indices of the first axis as fit, and at least one.
  Parcel fill(const Carrier &carrier, const ItemBox &rest) const {
    const Pair &leg = *carrier.legs[gpu_];
    Parcel parcel{&carrier, rest, std::vector<std::int64_t>(carrier.plan.layout->type.node().nodes)};
    const std::int64_t extent = rest.storage[0].extent;
    std::int64_t taken = 0;
    for (std::int64_t step = leg.has_sequence ? rows_per_guess : extent; step > 0 && taken < extent;) {
      step = std::min(step, extent - taken);
      const std::vector<std::int64_t> before = parcel.counts;
      const ItemBox more = rest.part(taken, step);
      parcel.counts[0] += more.count();
      count_items(leg, host_, transfer_.data[host_], more, parcel.counts);
      const bool fits = bytes_of(parcel, true) <= parcel_bytes;
      if (fits || taken + step == 1)
        taken += step;
      else
        parcel.counts = before;
      step = fits ? step : step / 2;
    }
    parcel.box.storage[0].extent = taken;
    return parcel;
  }

  /// One index of the first axis is too much: its inner axes are cut next, and then the lists of a single item.
  void break_up(const Pair &pair, Parcel parcel) {
    if (parcel.box.count() > 1) {
      parcel.box.simplify();
      return ship(pair, parcel.box);
    }
    const Pair &own = *select_own(pair, true);
    if (&own == &pair)
      return send(pair, std::move(parcel));
    const std::vector<std::int64_t> before = next_;
    ship(own, parcel.box);
    next_ = before;
    const Data &host = transfer_.data[host_];
    for_each_own_row(pair, host_, host, {parcel.box.first[host_], 0, 1},
                     [&](const Pair &sequence, const Run &rows, bool are_null) {
                       for (std::int64_t row = 0; row < rows.count && !are_null; ++row) {
                         ItemBox items(host, *sequence.nodes[host_], rows[row], host_);
                         std::int64_t &next = next_[sequence.nodes[gpu_]->number];
                         items.first[gpu_].item = std::exchange(next, next + items.count());
                         items.simplify();
                         if (!sequence.children.empty())
                           ship(sequence.children.front(), items);
                       }
                     });
  }

  void send(const Pair &pair, Parcel parcel) {
    parcel.starts.resize(parcel.counts.size());
    for (const Route::Level &level : std::span(route_of(pair).levels).subspan(1)) {
      const int number = level.sequence->nodes[gpu_]->number;
      const int own = 1 + number - pair.nodes[gpu_]->number;
      parcel.starts[own] = std::exchange(next_[number], next_[number] + parcel.counts[own]);
    }
    const std::int64_t bytes = bytes_of(parcel, sends_lengths_);
    if (bytes == 0)
      return;
    if (host_ == source)
      return upload(parcel, bytes);
    // All pieces of a batch take as much as its largest, so only a full parcel is followed by another.
    if (bytes > parcel_bytes)
      finish();
    batch_.push_back(std::move(parcel));
    if (bytes > parcel_bytes || batch_.size() == parcels_per_batch || 8 * bytes < 7 * bytes_of(batch_.front(), false) ||
        7 * bytes > 8 * bytes_of(batch_.front(), false))
      finish();
  }

  void upload(const Parcel &parcel, std::int64_t bytes) {
    const std::shared_ptr<void> arrived = space_.allocate(bytes);
    if (bytes <= parcel_bytes) {
      space_.upload_pieces(address_of(arrived.get()), bytes, bytes, [&](void *memory, std::size_t, std::size_t) {
        exchange_on_host(parcel, address_of(memory));
      });
    } else {
      const std::shared_ptr<void> memory = host_memory().allocate(bytes);
      exchange_on_host(parcel, address_of(memory.get()));
      space_.upload(address_of(arrived.get()), memory.get(), bytes);
    }
    exchange_on_gpu(parcel, address_of(arrived.get()));
  }

  /// Calls `visit(buffer, offset)` for the buffers of leaves and then of lengths, and gives the end of the last.
  template <class Visit> static std::int64_t lay_out(const Parcel &parcel, bool with_lengths, const Visit &visit) {
    const Plan &plan = parcel.carrier->plan;
    std::int64_t end = 0;
    for (const bool lengths : {false, true})
      for (const BufferPlan &buffer : plan.buffers)
        if (is_sequence(find_node(*plan.layout, buffer.node).type) == lengths && (with_lengths || !lengths)) {
          const std::int64_t entries =
              parcel.counts[buffer.sequence] * buffer.per_item + (buffer.has_end_entry ? 1 : 0);
          end = round_up(end, buffer_alignment);
          visit(buffer, std::exchange(end, end + entries * buffer.block_bytes));
        }
    return end;
  }

  static std::int64_t bytes_of(const Parcel &parcel, bool with_lengths) {
    return lay_out(parcel, with_lengths, [](const BufferPlan &, std::int64_t) {});
  }

  /// The bases are shifted so that the items in lists have the same numbers as on the GPU.
  static std::vector<std::int64_t> slots_at(const Parcel &parcel, std::int64_t address) {
    std::vector<std::int64_t> slots(parcel.carrier->plan.slot_count);
    lay_out(parcel, true, [&](const BufferPlan &buffer, std::int64_t offset) {
      slots[buffer.slot] = address + offset - parcel.starts[buffer.sequence] * buffer.per_item * buffer.block_bytes;
    });
    return slots;
  }

  /// Packs or unpacks the parcel at `address`.
  void exchange_on_host(const Parcel &parcel, std::int64_t address) const {
    const Plan &plan = parcel.carrier->plan;
    const Pair &leg = *parcel.carrier->legs[gpu_];
    std::vector<std::int64_t> slots = slots_at(parcel, address);
    std::shared_ptr<void> lengths;
    if (leg.has_sequence && !sends_lengths_) { // they do not travel, so the piece has no room for them
      const std::int64_t first = bytes_of(parcel, false) / buffer_alignment * buffer_alignment;
      lengths = host_memory().allocate(bytes_of(parcel, true) - first);
      for (const BufferPlan &buffer : plan.buffers)
        if (is_sequence(find_node(*plan.layout, buffer.node).type))
          slots[buffer.slot] += address_of(lengths.get()) - first - address;
    }
    const Transfer on_host = transfer_.with(gpu_, Data(*plan.layout, nullptr, slots.data()), host_memory(), true);
    const ItemBox box = parcel.box.made_dense(gpu_);
    if (is_sequence(leg.type()) &&
        pack_vectors(on_host, leg, box, {parcel.starts[1], parcel.starts[1] + parcel.counts[1]}))
      return;
    write_rows(leg, host_, on_host.data, box, parcel.starts);
    move_items(on_host, leg, box);
  }

  void exchange_on_gpu(const Parcel &parcel, std::int64_t address) const {
    const std::vector<std::int64_t> slots = slots_at(parcel, address);
    const Transfer on_gpu =
        transfer_.with(host_, Data(*parcel.carrier->plan.layout, nullptr, slots.data()), space_, false);
    const Route &route = route_of(*parcel.carrier->legs[host_]);
    ItemBox top = parcel.box.made_dense(host_);
    top.simplify();
    for (const ItemBox::Axis &axis : repeats_)
      top.storage[top.rank++] = axis;
    const auto number_of = [&](const Route::Level &level) {
      return level.sequence ? level.sequence->nodes[host_]->number : 0;
    };
    const auto items_of = [&](const Route::Level &level) {
      const HostCursor first{0, parcel.starts[number_of(level)], 0};
      return level.sequence ? ItemBox({first, first}, parcel.counts[number_of(level)]) : top;
    };
    for (const Route::Level &level : route.levels) {
      if (level.leaves)
        move_items(on_gpu, *level.leaves, items_of(level));
      if (level.sequence && sends_lengths_)
        copy_lengths(on_gpu, level, items_of(route.levels[level.outer]));
    }
  }

  void copy_lengths(const Transfer &on_gpu, const Route::Level &level, const ItemBox &outer) const {
    const LayoutNode &from = *level.sequence->nodes[source];
    const LayoutNode &to = *level.sequence->nodes[target];
    const std::int64_t entries = outer.count() * level.rows_per_item + (to.form == Extents::end_offset ? 1 : 0);
    const auto address = [&](Side side, const Word &word) {
      return on_gpu.data[side].locate(word.site, {0, outer.first[side].item * level.rows_per_item, 0});
    };
    const auto copy = [&](const Word &given, const Word &made) {
      space_.copy_from(address(target, made), space_, address(source, given), entries * size_of(made.type));
    };
    copy(from.start, to.start);
    for (std::size_t axis = 0; axis < to.extents.size(); ++axis)
      copy(from.extents[axis], to.extents[axis]);
  }

  const Transfer &transfer_;
  Side host_;
  Side gpu_;
  MemorySpace &space_;
  bool sends_lengths_;
  std::vector<ItemBox::Axis> repeats_;
  /// By the number of each sequence on the GPU: its first item that has not been sent.
  std::vector<std::int64_t> next_;
  /// Parcels that are to be downloaded together.
  std::vector<Parcel> batch_;
};

} // namespace

const Carrier &carrier_for(const Pair &pair, Side side) {
  static auto *const known = new Memo<std::pair<const Pair *, Side>, Carrier>;
  return known->get({&pair, side}, [&] { return plan_carrier(pair, side); });
}

void move_in_parcels(const Transfer &transfer, const Pair &pair, const ItemBox &items, Lengths lengths) {
  ItemBox box = items;
  Shipment shipment(transfer, pair, box, lengths);
  shipment.ship(pair, box);
  shipment.finish();
}

} // namespace ravel::jit
