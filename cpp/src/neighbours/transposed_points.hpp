#pragma once

#include <cstddef>
#include <vector>

#include "base/compensated_sum.hpp"
#include "neighbours/points.hpp"

namespace limner {

/// The squared distance from a sparse row to the dense point `values[column * stride] * scale`,
/// in time for the row's entries and with no cancellation. `squares` sums the unscaled values'.
inline double careful_squared_distance(const Points& points, std::size_t row, const double* values,
                                       std::size_t stride, double scale, CompensatedSum squares) {
  double stored = 0;
  points.for_each_entry(row, [&](std::size_t column, double value) {
    const double other = values[column * stride];
    stored += (value - other * scale) * (value - other * scale);
    squares.add(-(other * other));
  });
  return stored + std::max(squares.value(), 0.0) * scale * scale;
}

/// Dense points stored column by column, so that one walk over a sparse row measures it against
/// them all. Each point is its stored values times a scale, so adding a row to a running mean
/// costs that row's entries only.
class TransposedPoints {
 public:
  void assign(const Points& source, RowList list);

  std::size_t lanes() const { return lanes_; }

  /// Writes `[row][lane]`.
  void squared_distances(const Points& points, RowList list, double* out) const;

  /// Adds `weight` times a row to a point's stored values.
  void add_row(std::size_t point, const Points& points, std::size_t row, double weight);
  void clear(std::size_t point);
  void set_scale(std::size_t point, double scale);
  double stored_squared_length(std::size_t point) const { return squares_[point].value(); }
  double stored(std::size_t point, std::size_t column) const {
    return values_[column * lanes_ + point];
  }

 private:
  void scatter_sparse(const Points& source, RowList list);
  void transpose_dense(const Points& source, RowList list);

  std::size_t count_ = 0;
  std::size_t columns_ = 0;
  std::size_t lanes_ = 0;
  Buffer<double> values_;
  std::vector<double> scale_;
  std::vector<double> squared_length_;
  std::vector<CompensatedSum> squares_;
  /// If known, the only places in `values_` that are not zero.
  std::vector<std::size_t> written_;
  bool written_is_known_ = false;
};

}  // namespace limner
