#include "density/rough_leaves.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace limner {

using kernels::chunk;
using kernels::density_leaf;

RoughLeaves::RoughLeaves(const KernelShape& shape, const double* panel, const double* weights,
                         const Matrix& boxes)
    : scales_(shape.columns()),
      centres_(boxes.rows(), shape.columns()),
      values_(boxes.rows() * density_leaf * (shape.columns() + 1)),
      leaves_(boxes.rows()) {
  // In these units the kernel is a power of two.
  for (std::size_t column = 0; column < scales_.size(); ++column)
    scales_[column] = 1 / (shape.width(column) * std::sqrt(std::log(2.0)));
  const std::size_t leaf_values = density_leaf * shape.columns();
  Blocks(boxes.rows(), 8 * leaf_values).for_each([&](const Block& block) {
    for (std::size_t leaf = block.first; leaf < block.end(); ++leaf)
      fill(leaf, panel + leaf * leaf_values, weights + leaf * density_leaf, boxes.row(leaf));
  });
}

void RoughLeaves::fill(std::size_t leaf, const double* panel, const double* weights,
                       const double* box) {
  const std::size_t columns = scales_.size();
  float* values = &values_[leaf * density_leaf * (columns + 1)];
  double squared[density_leaf] = {};
  for (std::size_t column = 0; column < columns; ++column) {
    const double centre = centres_(leaf, column) = box[column] / 2 + box[columns + column] / 2;
    for (std::size_t first = 0; first < density_leaf; first += chunk) {
      for (std::size_t lane = 0; lane < chunk; ++lane) {
        const double value =
            (panel[first * columns + column * chunk + lane] - centre) * scales_[column];
        values[(column + 1) * density_leaf + first + lane] = static_cast<float>(value);
        squared[first + lane] += value * value;
      }
    }
  }
  const double heaviest = *std::max_element(weights, weights + density_leaf);
  double widest_bias = 0;
  for (std::size_t point = 0; point < density_leaf; ++point) {
    const double bias = (weights[point] == heaviest ? 0 : std::log2(weights[point] / heaviest)) -
                        squared[point] / 2;
    values[point] = static_cast<float>(bias);
    if (weights[point] > 0) widest_bias = std::max(widest_bias, -bias);
  }
  const double radius = std::sqrt(*std::max_element(squared, squared + density_leaf));
  leaves_[leaf] = {columns,     values,  centres_.row(leaf), scales_.data(), radius,
                   widest_bias, heaviest};
}

}  // namespace limner
