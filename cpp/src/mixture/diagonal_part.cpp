// Gaussians with independent columns, where a gap simply leaves its column out.

#include "mixture/part.hpp"

namespace limner {
namespace {

class DiagonalPart final : public Part {
 public:
  explicit DiagonalPart(const MixtureParameters& parameters)
      : means_(parameters.means),
        spherical_(parameters.form.family == Family::gaussian &&
                   parameters.form.covariance == Covariance::spherical),
        columns_(means_.columns()),
        stride_(round_up(columns_, kernels::padding)),
        inverse_deviations_(means_.rows(), columns_),
        column_log_peaks_(means_.rows(), columns_),
        log_peaks_(means_.rows()),
        origins_(means_.rows(), stride_) {
    for (std::size_t c = 0; c < means_.rows(); ++c) {
      const double* variances = parameters.covariances.row(c);
      if (!std::all_of(variances, variances + columns_, [](double own) { return own > 0; }))
        fail_singular(c);
      log_peaks_[c] = kernels::for_mixtures().prepare_diagonal(
          variances, columns_, inverse_deviations_.row(c), column_log_peaks_.row(c));
      std::copy_n(means_.row(c), columns_, origins_.row(c));
    }
  }

  std::size_t cost(const Encoded&) const override { return 4 * columns_; }

  void add_log_densities(Tile& tile) const override {
    const kernels::Diagonals view{means_.rows(), means_.data(), inverse_deviations_.data(),
                                  column_log_peaks_.data(), log_peaks_.data()};
    kernels::for_mixtures().add_diagonals(tile.panel(), columns_, view, tile.has_gaps(),
                                          tile.shares());
  }

  /// For each component, three rows: the weights, sums and squares of the known values.
  std::size_t statistics_size() const override { return means_.rows() * 3 * stride_; }

  void accumulate(Tile& tile, double* statistics) const override {
    const bool has_gaps = tile.has_gaps();
    const bool by_panel = !has_gaps && suits_panel(tile);
    for (std::size_t c = 0; c < means_.rows(); ++c, statistics += 3 * stride_) {
      if (!by_panel) tile.prefetch_next(c, means_.rows());
      if (tile.member_count(c) == 0) continue;
      if (!by_panel) {
        kernels::for_mixtures().add_column_moments(tile.member_rows(c), origins_.row(c), has_gaps,
                                                   statistics);
        continue;
      }
      kernels::for_mixtures().add_panel_moments(tile.shared_panel(c), origins_.row(c),
                                                tile.upcoming(c, means_.rows()),
                                                statistics + stride_, statistics + 2 * stride_);
      const double weight = tile.weight_in(c);
      for (double& sum : Span(statistics, columns_)) sum += weight;
    }
  }

  bool recentre(const double* statistics, const double* /*totals*/,
                const Smoothing& smoothing) override {
    bool moved = false;
    for_each_column(statistics,
                    [&](std::size_t, std::size_t column, double, double shift, double variance) {
                      moved |= shift_costs_digits(shift, variance + smoothing.variances[column]);
                    });
    if (!moved) return false;
    for_each_column(statistics, [&](std::size_t c, std::size_t column, double, double shift,
                                    double) { origins_(c, column) += shift; });
    return true;
  }

  void update(const double* statistics, const double* /*totals*/, const Smoothing& smoothing,
              MixtureParameters& out) const override {
    std::vector<double> weights(means_.rows());
    std::vector<double> squares(means_.rows());
    for_each_column(statistics, [&](std::size_t c, std::size_t column, double weight, double shift,
                                    double variance) {
      out.means(c, column) = origins_(c, column) + shift;
      out.covariances(c, column) = variance + smoothing.variances[column];
      weights[c] += weight;
      squares[c] += weight * out.covariances(c, column);
    });
    for (std::size_t c = 0; spherical_ && c < means_.rows(); ++c) {
      if (weights[c] > 0) std::fill_n(out.covariances.row(c), columns_, squares[c] / weights[c]);
    }
  }

  void add_expected(Tile& tile, double* rows) const override {
    for (std::size_t c = 0; c < means_.rows(); ++c) {
      for (const auto [place, column] : tile.gaps())
        rows[place * means_.columns() + column] += tile.shares_of(c)[place] * means_(c, column);
    }
  }

 private:
  /// Whether going over all rows for each component costs less than copying out the members.
  bool suits_panel(const Tile& tile) const {
    std::size_t members = 0;
    for (std::size_t c = 0; c < means_.rows(); ++c) members += tile.member_count(c);
    return means_.rows() * (tile.size() + 16) * columns_ <
           (members + 2 * tile.size()) * (stride_ + kernels::padding);
  }

  /// Calls `visit(component, column, weight, shift of the mean, variance)` wherever there is
  /// weight.
  template <class Visit>
  void for_each_column(const double* statistics, const Visit& visit) const {
    for (std::size_t c = 0; c < means_.rows(); ++c, statistics += 3 * stride_) {
      for (std::size_t column = 0; column < columns_; ++column) {
        const double weight = statistics[column];
        if (!(weight > 0)) continue;
        const double shift = statistics[stride_ + column] / weight;
        visit(c, column, weight, shift,
              std::max(statistics[2 * stride_ + column] / weight - shift * shift, 0.0));
      }
    }
  }

  const Matrix& means_;
  bool spherical_;
  std::size_t columns_;
  std::size_t stride_;
  Matrix inverse_deviations_;
  Matrix column_log_peaks_;
  std::vector<double> log_peaks_;
  Matrix origins_;
};

}  // namespace

std::unique_ptr<Part> make_diagonal_part(const MixtureParameters& parameters) {
  return std::make_unique<DiagonalPart>(parameters);
}

}  // namespace limner
