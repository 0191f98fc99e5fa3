#pragma once

#include <cstddef>

#include "neighbours/anchors.hpp"

namespace limner {

/// A few rows to measure many others against. Where `Anchors` would leave lanes idle, this puts
/// the many in the lanes.
class Probes {
 public:
  /// `metric` applies to the points as they are read, so it may differ from theirs.
  Probes(const Points& points, Metric metric);

  void assign(RowList few);

  /// Writes `[probe][row]`. `stride` covers the rows, padded to a whole chunk.
  void distances(RowList many, double* out, std::size_t stride) const;

 private:
  void distances_by_anchors(RowList many, double* out, std::size_t stride) const;

  const Points& points_;
  kernels::Formula formula_;
  bool by_anchors_;
  std::size_t count_ = 0;
  Buffer<double> rows_;
  Anchors anchors_;
};

}  // namespace limner
