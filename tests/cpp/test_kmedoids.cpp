#include <cmath>

#include "limner/distances.hpp"
#include "limner/kmedoids.hpp"
#include "support.hpp"

namespace limner::testing {
namespace {

double cost_of(const Matrix& distances, const std::vector<std::size_t>& medoids) {
  double cost = 0;
  for (std::size_t row = 0; row < distances.rows(); ++row) {
    double least = 1e9;
    for (const std::size_t medoid : medoids) least = std::min(least, distances(medoid, row));
    cost += least;
  }
  return cost;
}

}  // namespace

TEST_CASE("no swap improves the medoids, from rows or from a matrix") {
  const Matrix table = random_table(107, 5);
  Matrix distances(table.rows(), table.rows());
  pairwise_distances(table, table, Metric::manhattan, Span(distances.data(), distances.size()));
  KMedoidsOptions options;
  const auto check = [&](const TableView& view) {
    const KMedoidsResult result = fit_kmedoids(view, options);
    CHECK(result.inertia == doctest::Approx(cost_of(distances, result.medoids)));
    CHECK(ExemplarModel(result.model.state()).inertia(view) == doctest::Approx(result.inertia));
    double best = result.inertia;
    for (std::size_t swap = 0; swap < options.n_clusters * table.rows(); ++swap) {
      std::vector<std::size_t> medoids = result.medoids;
      medoids[swap / table.rows()] = swap % table.rows();
      best = std::min(best, cost_of(distances, medoids));
    }
    CHECK(best > result.inertia - 1e-9);
  };
  for (const MedoidMethod method :
       {MedoidMethod::fasterpam, MedoidMethod::pam, MedoidMethod::sampled}) {
    for (const std::size_t clusters : {1, 4, 19}) {
      options.method = method;
      options.n_clusters = clusters;
      options.distance = Metric::manhattan;
      in_every_layout(table, check);
      options.distance = Metric::precomputed;
      check(distances);
    }
  }
}

TEST_CASE("a saved exemplar cannot point outside a row") {
  const std::vector<std::size_t> rows{1};
  ModelState state = ExemplarModel(Matrix(2, 2), rows, {0}, Metric::precomputed).state();
  state.set_vector("rows", std::vector<std::int64_t>{2});
  CHECK_THROWS_AS(ExemplarModel{state}, ModelFileError);
}

}  // namespace limner::testing
