#include <cmath>
#include <map>

#include "limner/cluster_quality.hpp"
#include "support.hpp"

namespace limner::testing {

TEST_CASE("silhouettes equal their definition, for few clusters and for many") {
  const Matrix table = random_table(403, 6);
  for (const std::size_t clusters : {2, 7, 150}) {
    Random random(clusters);
    std::vector<Label> labels(table.rows());
    for (Label& label : labels) label = static_cast<Label>(random.below(clusters)) - 1;
    std::vector<double> expected;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      std::map<Label, std::pair<double, double>> sums;
      for (std::size_t other = 0; other < table.rows(); ++other) {
        if (other == row) continue;
        sums[labels[other]].first +=
            std::sqrt(squared_distance(table.row(row), table.row(other), 6));
        sums[labels[other]].second += 1;
      }
      double own = 0;
      double nearest = 1e9;
      for (const auto& [label, sum] : sums) {
        const double mean = sum.first / sum.second;
        label == labels[row] ? own = mean : nearest = std::min(nearest, mean);
      }
      expected.push_back(own == 0 ? 0 : (nearest - own) / std::max(own, nearest));
    }
    in_every_layout(table, [&](const TableView& view) {
      const std::vector<double> found = silhouettes(view, labels);
      CHECK(squared_distance(found.data(), expected.data(), found.size()) < 1e-20);
    });
  }
}

TEST_CASE("sums of squares are taken about each cluster's mean") {
  const std::vector<Label> labels{0, 0, 2};
  in_every_layout(Matrix(3, 1, {0, 2, 10}), [&](const TableView& view) {
    CHECK(sum_of_squares(view, labels) == 2);
    CHECK(sum_of_squares(view) == 56);
  });
}

}  // namespace limner::testing
