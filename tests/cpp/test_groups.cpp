#include <cmath>
#include <limits>

#include "limner/group_model.hpp"
#include "limner/group_moments.hpp"
#include "limner/mixture.hpp"
#include "support.hpp"

using namespace limner;
using namespace limner::testing;

TEST_CASE("group moments equal plain sums, across tasks") {
  const Matrix table = random_table(3000, 11);
  std::vector<Label> labels(table.rows());
  for (std::size_t row = 0; row < labels.size(); ++row)
    labels[row] = static_cast<Label>(row % 7 % 4) - 1;
  const GroupMoments moments = group_moments(table, labels, 4);
  CHECK(moments.weights[3] == 0);
  for (std::size_t group = 0; group < 3; ++group) {
    double count = 0, sum = 0, products = 0;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (labels[row] != static_cast<Label>(group)) continue;
      count += 1;
      sum += table(row, 9);
      products += (table(row, 9) - moments.means(group, 9)) * table(row, 2);
    }
    CHECK(moments.weights[group] == count);
    CHECK(moments.means(group, 9) == doctest::Approx(sum / count));
    CHECK(moments.scatters(group, 2 * 11 + 9) == doctest::Approx(products));
  }
  CHECK_THROWS_AS(group_moments(table, labels, 2), InvalidInput);
}

TEST_CASE("a group model scales, projects, joins components and survives its state") {
  const double gap = std::numeric_limits<double>::quiet_NaN();
  const ColumnPlan plan{{1, 0}, {0, 5}, {1, 2}, Matrix(1, 2, {gap, 999})};
  MixtureParameters parameters;
  parameters.weights = {0.25, 0.25, 0.5};
  parameters.means = Matrix(3, 1, {0, 10, 3});
  parameters.covariances = Matrix(3, 1, {1, 1, 1});
  const GroupModel made(plan, ProjectionModel({0, 0}, Matrix(1, 2, {1, 1})),
                        MixtureModel(parameters), {1, 0, 1});
  const Matrix rows(4, 2, {std::sinh(10.0), 5, 0, 11, std::sinh(9.0), 999, gap, gap});
  std::vector<Label> labels(4);
  GroupModel(made.state()).score(rows, labels);
  CHECK(labels == std::vector<Label>{0, 1, 0, too_little_data_label});
}
