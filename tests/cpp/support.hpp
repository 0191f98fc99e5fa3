#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <random>
#include <vector>

#include "base/random.hpp"
#include "limner/table_view.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace limner::testing {

/// Overlapping groups with a third of the values zero, exact in float.
inline Matrix random_table(std::size_t rows, std::size_t columns, std::uint64_t seed = 0) {
  Random random(seed);
  Matrix table(rows, columns);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t group = random.below(5);
    for (std::size_t column = 0; column < columns; ++column) {
      const auto value = static_cast<float>(random.uniform() + (column % 5 == group ? 0.7 : 0));
      table(row, column) = column > 0 && random.below(3) == 0 ? 0 : value;
    }
  }
  return table;
}

inline double squared_distance(const double* a, const double* b, std::size_t columns) {
  double sum = 0;
  for (std::size_t i = 0; i < columns; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

/// Calls `check(view)` on a table as dense doubles, dense floats and both kinds of sparse.
template <class Check>
void in_every_layout(const Matrix& table, const Check& check) {
  check(TableView(table));
  const std::vector<float> floats(table.values().begin(), table.values().end());
  check(TableView(floats.data(), table.rows(), table.columns()));
  const auto as_sparse = [&](auto value, auto index) {
    using Value = decltype(value);
    using Index = decltype(index);
    std::vector<Value> values;
    std::vector<Index> indices;
    std::vector<Index> offsets{0};
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t column = 0; column < table.columns(); ++column) {
        if (table(row, column) == 0) continue;
        values.push_back(static_cast<Value>(table(row, column)));
        indices.push_back(static_cast<Index>(column));
      }
      offsets.push_back(static_cast<Index>(values.size()));
    }
    values.shrink_to_fit();
    indices.shrink_to_fit();
    check(TableView::sparse<Value, Index>(values, indices, offsets, table.columns()));
  };
  as_sparse(double{}, std::int32_t{});
  as_sparse(float{}, std::int64_t{});
}

template <class Work>
auto with_threads([[maybe_unused]] int threads, const Work& work) {
#ifdef _OPENMP
  const int before = omp_get_max_threads();
  omp_set_num_threads(threads);
  auto result = work();
  omp_set_num_threads(before);
  return result;
#else
  return work();
#endif
}

struct TemporaryFolder {
  TemporaryFolder() { std::filesystem::create_directory(path); }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("limner-" + std::to_string(std::random_device()()));
};

}  // namespace limner::testing
