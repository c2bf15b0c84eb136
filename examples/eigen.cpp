// Two kernels on Eigen's matrices, blocks and vectors, in place. Each result is checked against Eigen's own.

#include "eigen_containers.h"

#include <ravel/ravel.h>

#include <cstdio>
#include <stdexcept>
#include <string>

namespace {

using ravel::Value;

const ravel::Kernel multiply("multiply", {"a", "x", "y"}, [](Value a, Value x, Value y) {
  ravel::parallel(a.extent(0),
                  [&](Value i) { y[i] = ravel::sum(a.extent(1), [&](Value j) { return a(i, j) * x[j]; }); });
});

const ravel::Kernel add_to_rows("add_to_rows", {"a", "x"}, [](Value a, Value x) {
  ravel::parallel({a.extent(0), a.extent(1)}, [&](Value i, Value j) { a(i, j) += x[j]; });
});

void expect(bool holds, const std::string &what) {
  if (!holds)
    throw std::runtime_error(what);
}

/// Whole numbers, so that sums are exact in any order.
Eigen::MatrixXd numbers(Eigen::Index rows, Eigen::Index columns) {
  return (100 * Eigen::MatrixXd::Random(rows, columns)).array().round();
}

template <class Matrix> void try_matrix(const ravel::Device &device, const std::string &name, Matrix &&a) {
  const Eigen::VectorXd x = numbers(a.cols(), 1);
  Eigen::MatrixXd results = Eigen::MatrixXd::Zero(3, a.rows());
  multiply(device, a, x, results.row(1)); // whose items are 3 apart
  expect(results.colwise().sum() == a.lazyProduct(x).transpose(), name + " gave a wrong product");

  const Eigen::MatrixXd expected = a.rowwise() + x.transpose();
  add_to_rows(device, a, x);
  expect(a == expected, name + " was written wrongly");
  std::printf("  %-16s %s\n", name.c_str(), ravel::Argument(a).type().text().c_str());
}

void try_points(const ravel::Device &device) {
  std::vector<Eigen::Vector3f> points{{1, 2, 3}, {4, 5, 6}};
  add_to_rows(device, points, Eigen::Vector3f(10, 20, 30));
  expect(points == std::vector<Eigen::Vector3f>{{11, 22, 33}, {14, 25, 36}}, "the points were written wrongly");
  std::printf("  %-16s %s\n", "vector<Vector3f>", ravel::Argument(points).type().text().c_str());
}

void try_all(const ravel::Device &device) {
  std::printf("On %s, Ravel agrees with Eigen for:\n", device.name().c_str());
  Eigen::MatrixXd by_columns = numbers(40, 30);
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows = by_columns;
  using EveryOther = Eigen::Map<Eigen::MatrixXd, 0, Eigen::Stride<40, 2>>;

  try_matrix(device, "column-major", by_columns);
  try_matrix(device, "row-major", by_rows);
  try_matrix(device, "a block", by_rows.block(3, 5, 20, 10));
  try_matrix(device, "a transpose", by_columns.transpose());
  try_matrix(device, "a strided Map", EveryOther(by_columns.data(), 20, 30));
  try_points(device);
}

} // namespace

int main() try {
  try_all(ravel::cpu());
  expect(ravel::counters(ravel::cpu()).allocations.calls == 0, "a launch on the CPU made a temporary copy");
  if (ravel::cuda_device_count() > 0)
    try_all(ravel::cuda());
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
