#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "neighbours/points.hpp"

namespace limner {

/// A row that changes cluster.
struct Move {
  std::size_t row;
  Label from;
  Label to;
};

/// The sufficient statistics of a k-means step: each cluster's weight and its rows' sum about a
/// fixed origin. One thread adds a cluster's rows, in the order given, so the bits are the same
/// however clusters are shared out.
class ClusterSums {
 public:
  /// `origin` is a `Survey`'s.
  ClusterSums(const Points& points, std::size_t clusters, const std::vector<double>& origin);

  /// Adds each listed row to the cluster at its place in `labels`. `weights` is by row.
  void add(RowList list, const Label* labels, Weights weights);

  /// Forgets everything, then adds all rows.
  void recount(Span<const Label> labels, Weights weights);

  void apply(Span<const Move> moves, Weights weights);

  /// Makes a cluster the given weight of rows with the given mean.
  void set(std::size_t cluster, const double* mean, double weight);

  /// Whether taking rows out has shrunk a sum until its rounding errors show. Then recount.
  bool lost_digits();

  double weight(std::size_t cluster) const { return tallies_[cluster].weight; }
  bool is_empty(std::size_t cluster) const { return tallies_[cluster].rows == 0; }
  bool has_empty() const;

  /// Whether a cluster has changed since this was last asked.
  bool take_change(std::size_t cluster);

  /// Writes a cluster's mean. It must not be empty.
  void mean(std::size_t cluster, double* out) const;

 private:
  struct alignas(64) Tally {
    double weight = 0;
    std::int64_t rows = 0;
    double peak_weight = 0;
    double peak_sum = 0;
    bool changed = false;
  };

  template <class Source>
  void accumulate(std::size_t items, const Source& source);
  void add_transfers(Span<const kernels::Transfer> transfers);
  double* sum(std::size_t cluster) { return &sums_[cluster * stride_]; }

  const Points& points_;
  const std::vector<double>& origin_;
  std::size_t stride_;
  Buffer<double> sums_;
  std::vector<Tally> tallies_;
};

}  // namespace limner
