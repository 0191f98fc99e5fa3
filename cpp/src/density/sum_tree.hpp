#pragma once

#include <cstddef>
#include <vector>

#include "density/sources.hpp"
#include "neighbours/points.hpp"

namespace limner {

/// Direct kernel sums, for a chunk of nearby queries at a time, over the leaves of a kd-tree. A box
/// is skipped only if all the weight in the table, put there, could not matter to any of them.
class SumTree {
 public:
  /// Unless `sorted`, the rows stay in their order: plain brute force, which costs nothing to set
  /// up.
  SumTree(const Sources& sources, bool sorted);

  /// Writes the log of the sum for each listed query, at that query's place in `out`.
  void log_sums(const Queries& queries, RowList listed, double* out) const;

 private:
  struct Walk;

  void sort_rows();
  void add_boxes();
  void sum_chunk(const Queries& queries, RowList listed, double* out) const;
  void visit(Walk& walk, std::size_t level, std::size_t box) const;
  void add_leaf(Walk& walk, std::size_t leaf) const;
  const Matrix& points() const {
    return sorted_points_.size() > 0 ? sorted_points_ : sources_.points;
  }

  const Sources& sources_;
  Matrix sorted_points_;
  std::vector<double> weights_;
  /// Where each source row is among the sorted points; empty if they are not sorted.
  std::vector<std::size_t> place_of_;
  /// From the leaves up: each box's lowest values, then its highest.
  std::vector<Matrix> boxes_;
};

}  // namespace limner
