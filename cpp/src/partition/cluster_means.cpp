#include "base/checks.hpp"
#include "limner/shards.hpp"
#include "partition/cluster_sums.hpp"
#include "partition/own_distances.hpp"
#include "partition/problem.hpp"

namespace limner {

ClusterMeans cluster_means(const CentreModel& model, const TableView& shard, Weights weights,
                           Span<Label> labels, Span<double> squared) {
  std::vector<Label> own_labels(labels.empty() ? shard.rows() : 0);
  if (labels.empty()) labels = own_labels;
  model.predict(shard, labels);
  check_weights(weights, shard.rows());
  const Points points(shard, model.metric());
  std::vector<double> without_blanks(points.has_blanks() ? shard.rows() : 0);
  for (std::size_t row = 0; row < without_blanks.size(); ++row)
    without_blanks[row] = points.is_blank(row) ? 0 : weight_of(weights, row);
  const Matrix& centres = model.centres();
  ClusterSums sums(points, centres.rows());
  sums.recount(labels, points.has_blanks() ? Weights(without_blanks) : weights);
  ClusterMeans found{std::vector<double>(centres.rows()),
                     Matrix(centres.rows(), centres.columns())};
  for (std::size_t cluster = 0; cluster < centres.rows(); ++cluster) {
    if (sums.is_empty(cluster)) continue;
    found.weights[cluster] = sums.weight(cluster);
    sums.mean(cluster, found.means.row(cluster));
  }
  if (squared.empty()) return found;
  check_size("squared", squared.size(), shard.rows());
  const Matrix used = model.metric() == Metric::cosine ? directions_of(centres) : centres;
  const OwnDistances own(points, used);
  Blocks(shard.rows(), 4 * points.row_cost()).for_each([&](const Block& block) {
    own.squared(row_range(block), &labels[block.first], &squared[block.first]);
    for (std::size_t row = block.first; points.has_blanks() && row < block.end(); ++row)
      squared[row] = points.is_blank(row) ? 0 : squared[row];
  });
  return found;
}

}  // namespace limner
