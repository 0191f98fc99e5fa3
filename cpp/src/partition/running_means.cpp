#include "partition/running_means.hpp"

#include <cmath>

#include "partition/centre_filter.hpp"
#include "partition/own_distances.hpp"
#include "partition/recentre.hpp"

namespace limner {
namespace {

/// Labels a batch with `search(rows, labels, squared)`, and sums the weighted squared distances.
template <class Search>
double label_batch(RowList batch, Weights weights, std::size_t operations_per_row, Label* labels,
                   const Search& search) {
  return Blocks(batch.count, operations_per_row).sum([&](const Block& block) {
    const RowList rows = slice(batch, block.first, block.count);
    double squared[Blocks::largest];
    search(rows, labels + block.first, squared);
    double sum = 0;
    for (std::size_t place = 0; place < rows.count; ++place) {
      sum += squared[place] * weight_of(weights, row_at(rows, place));
    }
    return sum;
  });
}

/// The same sums and the same finish as a round of Lloyd's, never emptied.
class DenseMeans final : public RunningMeans {
 public:
  DenseMeans(const Problem& problem, const Matrix& means, Span<const double> weights)
      : points_(problem.points()),
        centres_(problem.metric() == Metric::cosine ? directions_of(means) : means),
        travelled_(means.rows()),
        sums_(points_, means.rows()),
        filter_(problem.survey(), reach_of(centres_, problem.survey())) {
    for (std::size_t cluster = 0; cluster < means.rows(); ++cluster) {
      sums_.set(cluster, means.row(cluster), weights[cluster]);
    }
  }

  double take_batch(RowList batch, Weights weights) override {
    filter_.assign(centres_);
    const OwnDistances own(points_, centres_);
    Label* labels = labels_.room_for(batch.count);
    const std::size_t cost = 64 + (points_.columns() + 4) * (centres_.rows() + 16) / 4;
    const double sum =
        label_batch(batch, weights, cost, labels, [&](RowList rows, Label* found, double* squared) {
          filter_.nearest(points_, rows, found);
          own.squared(rows, found, squared);
        });
    sums_.add(batch, labels, weights);
    recentre(sums_, points_.metric(), centres_, travelled_);
    return sum;
  }

  void restart(std::size_t cluster, std::size_t row, double weight) override {
    points_.copy_row(row, centres_.row(cluster));
    sums_.set(cluster, centres_.row(cluster), weight);
  }

  double weight(std::size_t cluster) const override { return sums_.weight(cluster); }

  void copy_means(Matrix& out) const override {
    out = centres_;
    if (points_.metric() != Metric::cosine) return;
    std::vector<double> mean(out.columns());
    for (std::size_t cluster = 0; cluster < out.rows(); ++cluster) {
      if (sums_.is_empty(cluster)) continue;
      sums_.mean(cluster, mean.data());
      const bool has_direction =
          std::any_of(mean.begin(), mean.end(), [](double v) { return v != 0; });
      // A mean that has cancelled to nothing keeps a trace of its last direction.
      for (std::size_t column = 0; column < mean.size(); ++column) {
        out(cluster, column) = has_direction ? mean[column] : out(cluster, column) * trace;
      }
    }
  }

 private:
  static constexpr double trace = 1e-30;

  const Points& points_;
  Matrix centres_;
  std::vector<double> travelled_;
  ClusterSums sums_;
  CentreFilter filter_;
  Buffer<Label> labels_;
};

/// Keeps each centre as a sum and a scale, so that a batch costs its entries, not the columns.
class SparseMeans final : public RunningMeans {
 public:
  SparseMeans(const Problem& problem, const Matrix& means, Span<const double> weights)
      : points_(problem.points()),
        weights_(weights.begin(), weights.end()),
        units_(means.rows(), 1) {
    sums_.assign(Points(means), row_range(0, means.rows()));
    for (std::size_t cluster = 0; cluster < means.rows(); ++cluster) {
      if (weights_[cluster] > 0) units_[cluster] = weights_[cluster];
      rescale(cluster);
    }
  }

  double take_batch(RowList batch, Weights weights) override {
    Label* labels = labels_.room_for(batch.count);
    const std::size_t lanes = sums_.lanes();
    const std::size_t cost = 64 + 2 * points_.row_cost() * lanes;
    const double sum =
        label_batch(batch, weights, cost, labels, [&](RowList rows, Label* found, double* squared) {
          constexpr std::size_t step = 32;
          thread_local Buffer<double> room;
          double* tile = room.room_for(step * lanes);
          for (std::size_t place = 0; place < rows.count; place += step) {
            const RowList part = slice(rows, place, step);
            sums_.squared_distances(points_, part, tile);
            pick_nearest(points_, tile, part.count, weights_.size(), lanes, found + place,
                         squared + place);
          }
        });
    for (std::size_t place = 0; place < batch.count; ++place) {
      const std::size_t row = row_at(batch, place);
      add(static_cast<std::size_t>(labels[place]), row, weight_of(weights, row));
    }
    return sum;
  }

  void restart(std::size_t cluster, std::size_t row, double weight) override {
    weights_[cluster] = 0;
    add(cluster, row, weight > 0 ? weight : 1);
    weights_[cluster] = weight;
  }

  double weight(std::size_t cluster) const override { return weights_[cluster]; }

  void copy_means(Matrix& out) const override {
    if (out.size() == 0) out = Matrix(weights_.size(), points_.columns());
    Blocks(out.columns(), 8 * out.rows(), 256).for_each([&](const Block& block) {
      for (std::size_t cluster = 0; cluster < out.rows(); ++cluster) {
        const double scale = mean_scale(cluster);
        for (std::size_t column = block.first; column < block.end(); ++column) {
          out(cluster, column) = sums_.stored(cluster, column) * scale;
        }
      }
    });
  }

 private:
  void add(std::size_t cluster, std::size_t row, double weight) {
    if (weight == 0) return;
    if (weights_[cluster] == 0) {
      sums_.clear(cluster);
      units_[cluster] = weight;
    }
    weights_[cluster] += weight;
    sums_.add_row(cluster, points_, row, weight / units_[cluster]);
    if (points_.metric() == Metric::cosine && !(sums_.stored_squared_length(cluster) > 0)) {
      // A mean that has cancelled to nothing keeps a trace of its last direction.
      sums_.add_row(cluster, points_, row, -1e-30);
    }
    rescale(cluster);
  }

  double mean_scale(std::size_t cluster) const {
    return weights_[cluster] > 0 ? units_[cluster] / weights_[cluster] : 1;
  }

  void rescale(std::size_t cluster) {
    const bool cosine = points_.metric() == Metric::cosine;
    sums_.set_scale(cluster, cosine ? 1 / std::sqrt(sums_.stored_squared_length(cluster))
                                    : mean_scale(cluster));
  }

  const Points& points_;
  std::vector<double> weights_;
  std::vector<double> units_;  ///< The weight that each stored sum is in units of.
  TransposedPoints sums_;
  Buffer<Label> labels_;
};

}  // namespace

std::unique_ptr<RunningMeans> make_running_means(const Problem& problem, const Matrix& means,
                                                 Span<const double> weights) {
  if (problem.points().is_sparse()) return std::make_unique<SparseMeans>(problem, means, weights);
  return std::make_unique<DenseMeans>(problem, means, weights);
}

}  // namespace limner
