#include "neighbours/precomputed.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/message.hpp"
#include "base/parallel.hpp"

namespace limner {
namespace {

template <class T>
void check_square(const TableView& matrix, const T* values) {
  const std::size_t size = matrix.rows();
  const double largest = *std::max_element(values, values + size);
  // Distances from dot products carry the square root of the rounding error.
  const double slack = largest * (matrix.is_single_precision() ? 1e-3 : 1e-7);
  Blocks(size, 8 * size).for_each([&](const Block& block) {
    for (std::size_t row = block.first; row < block.end(); ++row) {
      check_finite_row(matrix, row);
      for (std::size_t column = 0; column < size; ++column) {
        const double value = values[row * size + column];
        const double mirror = row == column ? 0 : values[column * size + row];
        if (value < 0 || std::abs(value - mirror) > slack) {
          fail(matrix.name(), " is not a distance matrix: it has ", value, " in row ", row,
               ", column ", column);
        }
      }
    }
  });
}

}  // namespace

void check_dissimilarities(const TableView& matrix) {
  check_not_empty(matrix);
  if (matrix.is_sparse()) fail("precomputed distances must be dense: a zero is a distance");
  if (matrix.rows() != matrix.columns()) {
    fail("precomputed distances must be square, but ", matrix.name(), " is ", matrix.rows(), " by ",
         matrix.columns());
  }
  matrix.is_single_precision() ? check_square(matrix, static_cast<const float*>(matrix.values()))
                               : check_square(matrix, static_cast<const double*>(matrix.values()));
}

}  // namespace limner
