#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "hierarchy/merges.hpp"
#include "neighbours/dissimilarities.hpp"
#include "neighbours/point_index.hpp"

namespace limner {

/// Clusters on their way to one. They start as items numbered from 0, and a merged cluster keeps
/// the lower number. Under Ward, centroid and median linkage a cost is a squared height.
class Clusters {
 public:
  virtual ~Clusters() = default;

  /// Each listed cluster's nearest other, the lowest of equals. The list ascends.
  virtual void find_nearest(Span<const std::size_t> ids, Neighbour* out) = 0;

  /// Makes merges that share no cluster, listed by ascending `low`.
  virtual void merge(Span<const Merge> merges) = 0;

  /// The operations that one search takes, roughly.
  virtual std::size_t search_cost() const = 0;
};

/// Keeps only the means, for Ward, centroid or median linkage. `weights` runs alongside `rows`.
std::unique_ptr<Clusters> clusters_by_means(const Points& points, RowList rows,
                                            std::vector<double> weights, Linkage linkage);

/// Keeps a condensed matrix, updated by Lance and Williams's formulas.
std::unique_ptr<Clusters> clusters_by_matrix(const Dissimilarities& source, RowList rows,
                                             std::vector<double> weights, Linkage linkage);

/// All merges of `count` clusters, in order.
std::vector<Merge> merge_all(Clusters& clusters, std::size_t count, Linkage linkage);

/// The minimum spanning tree of the listed rows, by place, under the order of `Merge`.
std::vector<Merge> spanning_tree_by_prim(const Dissimilarities& source, RowList rows);

/// The same for the points of an index that has a tree, with squared lengths.
std::vector<Merge> spanning_tree_by_boruvka(PointIndex& index);

inline bool works_on_means(Linkage linkage) {
  return linkage == Linkage::ward || linkage == Linkage::centroid || linkage == Linkage::median;
}

}  // namespace limner
