#pragma once

#include <cstddef>

#include "mixture/part.hpp"

namespace limner {

/// What Gaussians with full covariance expect of a tile's gaps, given the rest of each row.
class Conditionals {
 public:
  /// `whiteners` has a row for each component, or one for all.
  Conditionals(const Matrix& means, const Matrix& whiteners);

  /// Leaves the conditional means in the tile. If `is_scoring`, it also takes the log of the gaps'
  /// peak density from each row's shares.
  void expect(Tile& tile, bool is_scoring) const;

  /// After that, calls `visit(gap, mean)` for each of the tile's gaps.
  template <class Visit>
  void for_each_expected(Tile& tile, std::size_t component, const Visit& visit) const {
    const std::vector<Gap>& gaps = tile.gaps();
    const std::size_t lanes = lanes_;
    const std::size_t lane = component % lanes;
    const double* expected = &tile.expected_gaps()[(component - lane) * gaps.size() + lane];
    for (std::size_t at = 0; at < gaps.size(); ++at) visit(gaps[at], expected[at * lanes]);
  }

  /// Adds the gaps' conditional covariances, by the tile's shares, to the lower halves of matrices
  /// with padded rows, which lie `step` apart.
  void add_covariances(Tile& tile, double* scatters, std::size_t step) const;

 private:
  kernels::Precisions block_from(std::size_t first_component) const;
  double* room_for(Span<const std::size_t> gaps) const;

  std::size_t components_;
  std::size_t columns_;
  std::size_t lanes_;
  Buffer<double> blocks_;
};

}  // namespace limner
