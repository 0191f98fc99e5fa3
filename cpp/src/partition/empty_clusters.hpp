#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "partition/cluster_sums.hpp"
#include "partition/problem.hpp"

namespace limner {

/// Finds rows for clusters that have none.
class Refiller {
 public:
  explicit Refiller(const Problem& problem) : problem_(problem) {}

  /// Gives each empty cluster the row farthest from its own centre, with all its copies, so that
  /// weights act as repeats. No cluster gives up its last distinct row. Returns no moves unless
  /// the inertia has fallen since the last call, which rules out cycling on rounding errors.
  std::vector<Move> plan(const Matrix& centres, Span<const Label> labels);

 private:
  const Problem& problem_;
  double last_inertia_ = std::numeric_limits<double>::infinity();
};

/// A finished fit.
struct Partition {
  CentreModel model;
  std::vector<Label> labels;
  double inertia;
  std::size_t occupied_clusters;
};

/// Moves centres that no row is nearest to onto rows, until none is left or no row is to be had.
/// Sets `occupied_clusters`.
void occupy_every_cluster(const Problem& problem, Partition& partition);

}  // namespace limner
