#include "base/algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>

#include "base/buffer.hpp"

namespace limner {
namespace {

using Square = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const Square> view(const double* values, std::size_t size) {
  return {values, static_cast<Eigen::Index>(size), static_cast<Eigen::Index>(size)};
}

Eigen::Map<Square> view(double* values, std::size_t size) {
  return {values, static_cast<Eigen::Index>(size), static_cast<Eigen::Index>(size)};
}

}  // namespace

std::optional<double> invert_cholesky(double* matrix, std::size_t size) {
  thread_local Buffer<double> room;
  auto result = view(matrix, size);
  Eigen::Ref<Square> factor = view(room.room_for(size * size), size) = result;
  if (Eigen::LLT<Eigen::Ref<Square>>(factor).info() != Eigen::Success) return std::nullopt;
  // Row operations skip the zeros, and spare small matrices the set-up of a blocked solve.
  result.setIdentity();
  double log_determinant = 0;
  for (Eigen::Index row = 0; row < factor.rows(); ++row) {
    for (Eigen::Index above = 0; above < row; ++above) {
      result.row(row).head(above + 1) -= factor(row, above) * result.row(above).head(above + 1);
    }
    result.row(row).head(row + 1) /= factor(row, row);
    log_determinant -= std::log(factor(row, row));
  }
  return std::isfinite(log_determinant) ? std::optional(log_determinant) : std::nullopt;
}

void square_of_lower(const double* lower, std::size_t size, double* out) {
  view(out, size).noalias() = view(lower, size).transpose() * view(lower, size);
}

std::size_t eigenvalues_below_one(const double* matrix, std::size_t size) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(view(matrix, size),
                                                              Eigen::EigenvaluesOnly);
  return static_cast<std::size_t>((solver.eigenvalues().array() < 1).count());
}

}  // namespace limner
