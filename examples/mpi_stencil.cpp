// A reaction that spreads over a grid of records, which MPI ranks share as tiles. See docs/mpi.md.
// Usage: mpirun -n RANKS mpi-stencil RESULT.npy [STEPS]

#include <ravel/ravel.h>

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using ravel::Box;
using ravel::Value;

struct Cell {
  double food;
  float growth;
  std::int32_t age; ///< the steps that it has spent with much growth
};
RAVEL_STRUCT(Cell, food, growth, age);

const Box whole{{0, 0}, {61, 75}};

/// Both arrays hold a tile inside a halo that is one cell wide.
const ravel::Kernel react("react", {"now", "next"}, [](Value now, Value next) {
  ravel::parallel({ravel::range(1, now.extent(0) - 1), ravel::range(1, now.extent(1) - 1)}, [&](Value i, Value j) {
    const auto inflow = [&](const char *field) {
      const auto at = [&](int down, int right) -> Value { return now(i + down, j + right)[field]; };
      const Value sides = at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1);
      const Value corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);
      return 0.2f * sides + 0.05f * corners - at(0, 0);
    };
    const Value food = now(i, j)["food"], growth = now(i, j)["growth"];
    const Value eaten = food * growth * growth;
    next(i, j)["food"] = food + inflow("food") - eaten + 0.055 * (1 - food);
    next(i, j)["growth"] = ravel::cast<float>(growth + 0.5f * inflow("growth") + eaten - 0.117f * growth);
    next(i, j)["age"] = now(i, j)["age"] + ravel::cast<std::int32_t>(growth > 0.2f);
  });
});

int rank_in(MPI_Comm group) {
  int rank = 0;
  MPI_Comm_rank(group, &rank);
  return rank;
}

int size_of(MPI_Comm group) {
  int size = 0;
  MPI_Comm_size(group, &size);
  return size;
}

/// The ranks of a node take its GPUs in turn, or else share its cores.
ravel::Device choose_device(MPI_Comm node) {
  if (const int gpus = ravel::cuda_device_count(); gpus > 0)
    return ravel::cuda(rank_in(node) % gpus);
  return ravel::cpu({.threads = std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / size_of(node))});
}

Box tile_of(int rank) {
  int tiles[2] = {};
  MPI_Dims_create(size_of(MPI_COMM_WORLD), 2, tiles);
  const int position[2] = {rank / tiles[1], rank % tiles[1]};
  Box tile = whole;
  for (int axis : {0, 1}) {
    tile.start[axis] = whole.count[axis] * position[axis] / tiles[axis];
    tile.count[axis] = whole.count[axis] * (position[axis] + 1) / tiles[axis] - tile.start[axis];
  }
  return tile;
}

Box with_halo(const Box &box) { return {{box.start[0] - 1, box.start[1] - 1}, {box.count[0] + 2, box.count[1] + 2}}; }

Box overlap(const Box &a, const Box &b) {
  Box shared = a;
  for (int axis : {0, 1}) {
    const std::int64_t end = std::min(a.start[axis] + a.count[axis], b.start[axis] + b.count[axis]);
    shared.start[axis] = std::max(a.start[axis], b.start[axis]);
    shared.count[axis] = std::max<std::int64_t>(end - shared.start[axis], 0);
  }
  return shared;
}

/// The cells of a box as plain structs in host memory, which any MPI can send.
struct Parcel {
  Box box;
  int peer = 0;
  std::vector<Cell> cells = std::vector<Cell>(box.count[0] * box.count[1]);

  ravel::Patch patch() { return {.data = cells, .box = box}; }
  int bytes() const { return static_cast<int>(cells.size() * sizeof(Cell)); }
};

/// Fills the parcels that go out from `from`, and empties those that come in into `to`. The box copy changes the
/// layout and crosses between host and GPU.
struct Exchange {
  std::vector<Parcel> outgoing, incoming;

  void run(const ravel::Patch &from, const ravel::Patch &to) {
    std::vector<MPI_Request> requests;
    for (Parcel &in : incoming)
      MPI_Irecv(in.cells.data(), in.bytes(), MPI_BYTE, in.peer, 0, MPI_COMM_WORLD, &requests.emplace_back());
    for (Parcel &out : outgoing) {
      ravel::copy_box(from, out.patch());
      MPI_Isend(out.cells.data(), out.bytes(), MPI_BYTE, out.peer, 0, MPI_COMM_WORLD, &requests.emplace_back());
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    for (Parcel &in : incoming)
      ravel::copy_box(in.patch(), to);
  }
};

Exchange plan_halos(int rank) {
  Exchange halos;
  for (int peer = 0; peer < size_of(MPI_COMM_WORLD); ++peer) {
    Parcel out{overlap(tile_of(rank), with_halo(tile_of(peer))), peer};
    if (peer == rank || out.cells.empty())
      continue;
    halos.outgoing.push_back(std::move(out));
    halos.incoming.push_back({overlap(tile_of(peer), with_halo(tile_of(rank))), peer});
  }
  return halos;
}

/// Plenty of food, and stripes of growth.
Parcel seed(const Box &tile) {
  Parcel parcel{tile};
  auto cell = parcel.cells.begin();
  for (std::int64_t i = tile.start[0]; i < tile.start[0] + tile.count[0]; ++i)
    for (std::int64_t j = tile.start[1]; j < tile.start[1] + tile.count[1]; ++j)
      *cell++ = {.food = 1, .growth = (i + 2 * j) % 23 < 6 ? 0.5f : 0.0f, .age = 0};
  return parcel;
}

/// One rank of each node compiles while the others wait, so that they find the code in the disk cache.
ravel::Profile warm_up(MPI_Comm node, const ravel::Device &device, const ravel::Array &now, ravel::Array &next) {
  const bool leads = rank_in(node) == 0;
  if (!leads)
    MPI_Barrier(node);
  const ravel::Profile profile = ravel::profile(react, device, now, next);
  if (leads)
    MPI_Barrier(node);
  return profile;
}

void gather_and_save(int rank, const ravel::Patch &tile, const std::string &path) {
  Exchange gather{.outgoing = {{tile_of(rank), 0}}, .incoming = {}};
  if (rank != 0)
    return gather.run(tile, tile); // nothing comes in
  for (int peer = 0; peer < size_of(MPI_COMM_WORLD); ++peer)
    gather.incoming.push_back({tile_of(peer), peer});
  ravel::Array grid = ravel::zeros(ravel::cpu(), ravel::type_of<Cell>(), whole.count);
  gather.run(tile, {.data = grid, .box = whole});
  ravel::save(path, grid);
}

void simulate(MPI_Comm node, const std::string &path, int steps) {
  const int rank = rank_in(MPI_COMM_WORLD);
  const ravel::Device device = choose_device(node);
  const Box tile = tile_of(rank), stored = with_halo(tile);
  // Where the halo lies outside the whole grid, it stays zero.
  ravel::Array now = ravel::zeros(device, ravel::type_of<Cell>(), stored.count, ravel::Layout::soa());
  ravel::Array next = ravel::zeros(device, ravel::type_of<Cell>(), stored.count, ravel::Layout::soa());
  const auto inside = [&] { return ravel::Patch{.data = now, .box = tile, .allocation = stored}; };
  ravel::copy_box(seed(tile).patch(), inside());

  const bool from_disk = warm_up(node, device, now, next).from_disk;
  std::printf("rank %d on %s: %s\n", rank, device.name().c_str(), from_disk ? "code from the disk cache" : "compiled");

  Exchange halos = plan_halos(rank);
  for (int step = 0; step < steps; ++step) {
    halos.run(inside(), {.data = now, .box = stored});
    react(device, now, next);
    std::swap(now, next);
  }
  gather_and_save(rank, inside(), path);
}

} // namespace

int main(int argc, char **argv) {
  // Ravel's own threads never call MPI.
  int granted = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  try {
    const std::string steps = argc > 2 ? argv[2] : "20";
    if (argc < 2 || argc > 3 || steps.empty() || steps.size() > 9 ||
        steps.find_first_not_of("0123456789") != steps.npos)
      throw std::invalid_argument("usage: mpi-stencil RESULT.npy [STEPS]");
    simulate(node, argv[1], std::stoi(steps));
  } catch (const std::exception &error) {
    std::fprintf(stderr, "rank %d: %s\n", rank_in(MPI_COMM_WORLD), error.what());
    MPI_Abort(MPI_COMM_WORLD, 1); // or the other ranks would wait for ever
  }
  MPI_Comm_free(&node);
  MPI_Finalize();
}
