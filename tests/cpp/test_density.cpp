#include <cmath>
#include <numeric>

#include "limner/kernel_density.hpp"
#include "support.hpp"

namespace limner::testing {

TEST_CASE("Gaussian densities are within rtol of a direct sum, by grid and by tree") {
  for (const std::size_t columns : {1, 2, 5}) {
    const Matrix table = random_table(8100, columns);
    Matrix queries = random_table(1700, columns, 1);
    for (std::size_t row = 0; row < queries.rows(); ++row)
      queries(row, 0) += 0.002 * static_cast<double>(row);
    DensityOptions options;
    options.bandwidth = Matrix(1, 1, {0.1});
    const auto score = [&] {
      std::vector<double> found(queries.rows());
      DensityModel(DensityModel(table, options).state()).log_densities(queries, found);
      return found;
    };
    const std::vector<double> found = with_threads(1, score);
    CHECK((with_threads(3, score) == found));
    for (std::size_t query = 0; query < queries.rows(); query += 11) {
      double sum = 0;
      for (std::size_t row = 0; row < table.rows(); ++row)
        sum += std::exp(-50 * squared_distance(queries.row(query), table.row(row), columns));
      const double exact =
          std::log(sum / 8100) -
          static_cast<double>(columns) * std::log(0.1 * std::sqrt(2 * std::acos(-1.0)));
      CHECK(std::abs(found[query] - exact) <= 1e-6);
    }
  }
}

TEST_CASE("under every kernel, bounds keep evenly spread rows flat") {
  Matrix table(2000, 1);
  for (std::size_t row = 0; row < table.rows(); ++row)
    table(row, 0) = (static_cast<double>(row) + 0.5) / 2000;
  std::vector<std::size_t> rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);
  for (const char* kernel :
       {"gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine"}) {
    const DensityModel model(
        table, {kernel_from_name(kernel), Matrix(1, 1, {0.1}), 1e-4, Matrix(2, 1, {0, 1})});
    std::vector<double> found(rows.size());
    model.leave_one_out(rows, found);
    CHECK(squared_distance(found.data(), std::vector<double>(found.size()).data(), found.size()) <
          0.2);
  }
}

}  // namespace limner::testing
