#include <cmath>
#include <limits>

#include "limner/distances.hpp"
#include "limner/hierarchy.hpp"
#include "support.hpp"

namespace limner::testing {
namespace {

std::vector<double> condensed(const Matrix& table) {
  std::vector<double> distances(table.rows() * (table.rows() - 1) / 2);
  condensed_distances(table, {}, distances);
  return distances;
}

void check_same_tree(const Dendrogram& a, const Dendrogram& b) {
  CHECK(squared_distance(a.matrix().data(), b.matrix().data(), a.matrix().size()) < 1e-15);
}

}  // namespace

TEST_CASE("four points have the heights that each linkage defines") {
  const Matrix table(4, 1, {0, 1, 4, 10});
  const std::pair<const char*, double> tops[] = {{"single", 6},
                                                 {"complete", 10},
                                                 {"average", 25.0 / 3},
                                                 {"weighted", 7.75},
                                                 {"median", 7.75},
                                                 {"centroid", 25.0 / 3},
                                                 {"ward", 25.0 / 3 * std::sqrt(1.5)}};
  for (const auto& top : tops) {
    in_every_layout(table, [&](const TableView& view) {
      const Dendrogram tree = agglomerate(view, linkage_from_name(top.first));
      CHECK(tree.matrix()(2, 2) == doctest::Approx(top.second));
      CHECK(tree.cut(2) == std::vector<Label>{0, 0, 0, 1});
      CHECK(tree.cut_below(1.5) == std::vector<Label>{0, 0, 1, 2});
    });
  }
}

TEST_CASE("trees, tiles and neighbours give the tree that the matrix gives, on any threads") {
  for (const auto& shape : {std::pair(1601, 2), std::pair(203, 131)}) {
    Matrix table(shape.first, shape.second);
    Random random(0);
    for (double& value : Span(table.data(), table.size())) value = random.uniform();
    const std::vector<double> distances = condensed(table);
    const TableView matrix = TableView::condensed(distances);
    for (const char* name :
         {"single", "complete", "average", "weighted", "ward", "centroid", "median"}) {
      CAPTURE(name);
      const auto build = [&] { return agglomerate(table, linkage_from_name(name)); };
      const Dendrogram tree = with_threads(1, build);
      CHECK((with_threads(3, build).matrix().values() == tree.matrix().values()));
      check_same_tree(tree, agglomerate(matrix, linkage_from_name(name), Metric::precomputed));
    }
    const Dendrogram divided = divide(table);
    check_same_tree(divided, divide(matrix, Metric::precomputed));
    CHECK(cophenetic_correlation(divided, table) ==
          doctest::Approx(cophenetic_correlation(divided, matrix, Metric::precomputed)));
  }
}

TEST_CASE("copies merge first, in row order") {
  const Dendrogram tree = agglomerate(Matrix(4, 1, {5, 0, 5, -0.0}), Linkage::ward);
  CHECK(tree.leaf_order() == std::vector<std::size_t>{0, 2, 1, 3});
  CHECK(tree.coefficient() == 1);
}

TEST_CASE("Gower's distance takes nominal columns and gaps") {
  const Matrix table(3, 2, {0, 0, 1, std::numeric_limits<double>::quiet_NaN(), 4, 7});
  Distance gower(Metric::gower);
  gower.nominal = {false, true};
  std::vector<double> distances(9);
  pairwise_distances(table, table, gower, distances);
  CHECK(distances == std::vector<double>{0, 0.25, 1, 0.25, 0, 0.75, 1, 0.75, 0});
}

}  // namespace limner::testing
