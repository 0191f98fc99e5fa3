#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace limner {

/// A row-major matrix of doubles that owns its values.
class Matrix {
 public:
  Matrix() = default;
  /// A matrix of zeros. Throws `TooLarge` if it cannot fit.
  Matrix(std::size_t rows, std::size_t columns);
  /// Throws `InvalidInput` unless there are `rows * columns` values.
  Matrix(std::size_t rows, std::size_t columns, std::vector<double> values);

  /// Takes another shape, with values of no meaning. It allocates only to outgrow every earlier
  /// one.
  void reshape(std::size_t rows, std::size_t columns);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t size() const { return values_.size(); }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }
  double* row(std::size_t index) { return data() + index * columns_; }
  const double* row(std::size_t index) const { return data() + index * columns_; }
  double& operator()(std::size_t row, std::size_t column) { return this->row(row)[column]; }
  double operator()(std::size_t row, std::size_t column) const { return this->row(row)[column]; }
  const std::vector<double>& values() const& { return values_; }
  std::vector<double> values() && { return std::move(values_); }

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double> values_;
};

}  // namespace limner
