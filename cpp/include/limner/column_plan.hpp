#pragma once

#include <cstddef>
#include <vector>

#include "limner/model_state.hpp"
#include "limner/table_view.hpp"

namespace limner {

/// How a table's columns are brought to a common scale. Each vector has a value for each column.
/// A value x becomes `(f(x) - shift) / scale`, and a gap (NaN) stays one.
struct ColumnPlan {
  /// f is `asinh(x / knee)`: a logarithm far from zero, and a line near it. 0 means no change.
  std::vector<double> knees;
  std::vector<double> shifts;
  std::vector<double> scales;
  /// Any number of rows of values that become gaps, such as a pile of zeros. NaN fills the rest.
  Matrix spikes;

  std::size_t columns() const { return knees.size(); }

  /// Throws `InvalidInput` unless the parts fit together and are finite, with positive scales.
  void check() const;

  /// Writes one row, or a table's, row-major. For a table, infinity throws `InvalidInput`.
  void apply(const double* row, double* out) const;
  void apply(const TableView& table, Span<double> out) const;

  ModelState state() const;
  static ColumnPlan from_state(const ModelState& state);
};

}  // namespace limner
