#pragma once

#include <cstddef>
#include <vector>

#include "density/sources.hpp"
#include "kernels/kernels.hpp"

namespace limner {

/// A tree's leaves in float, each about its own centre, for Gaussian sums that need few digits.
class RoughLeaves {
 public:
  /// `panel` and `weights` hold whole leaves; `boxes` has each one's lowest, then highest values.
  RoughLeaves(const KernelShape& shape, const double* panel, const double* weights,
              const Matrix& boxes);
  /// The leaves point into the vectors, so a copy would not do.
  RoughLeaves(RoughLeaves&&) = default;

  const kernels::RoughLeaf& operator[](std::size_t leaf) const { return leaves_[leaf]; }

 private:
  void fill(std::size_t leaf, const double* panel, const double* weights, const double* box);

  std::vector<double> scales_;
  Matrix centres_;
  std::vector<float> values_;
  std::vector<kernels::RoughLeaf> leaves_;
};

}  // namespace limner
