#pragma once

#include <cstddef>

#include "partition/cluster_sums.hpp"

namespace limner {

/// Overwrites a centre, and returns the squared distance that it moved.
double move_centre(double* centre, const double* target, std::size_t columns);

/// Finishes a step: moves the centre of each changed cluster to its mean, under cosine scaled to
/// length 1. A centre with no rows, or no direction, stays. Adds each move's length to `travelled`
/// and returns the sum of their squares.
double recentre(ClusterSums& sums, Metric metric, Matrix& centres, Span<double> travelled);

}  // namespace limner
