#include "limner/matrix.hpp"

#include <utility>

#include "base/machine.hpp"
#include "base/message.hpp"

namespace limner {

Matrix::Matrix(std::size_t rows, std::size_t columns) { reshape(rows, columns); }

void Matrix::reshape(std::size_t rows, std::size_t columns) {
  require_memory(static_cast<double>(rows) * static_cast<double>(columns) * sizeof(double),
                 "a dense matrix of the model", "use fewer clusters or columns");
  values_.resize(rows * columns);
  rows_ = rows;
  columns_ = columns;
}

Matrix::Matrix(std::size_t rows, std::size_t columns, std::vector<double> values)
    : rows_(rows), columns_(columns), values_(std::move(values)) {
  const bool fits = columns == 0 ? size() == 0 : size() % columns == 0 && size() / columns == rows;
  if (!fits) fail("a matrix of ", rows, " by ", columns, " cannot hold ", size(), " values");
}

}  // namespace limner
