#include "limner/column_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "base/message.hpp"
#include "neighbours/points.hpp"

namespace limner {
namespace {

// Any row this far out is an outlier, and its square still fits in a double.
constexpr double farthest = 1e60;

/// As `std::asinh`, at a third of the cost: near zero only the absolute error matters here.
double signed_log(double value) {
  const double size = std::min(std::abs(value), 1e150);
  return std::copysign(std::log(size + std::sqrt(size * size + 1)), value);
}

}  // namespace

void ColumnPlan::check() const {
  check_positive("the plan's number of columns", columns());
  check_size("shifts", shifts.size(), columns());
  check_size("scales", scales.size(), columns());
  check_size("a row of spikes", spikes.columns(), columns());
  for (std::size_t column = 0; column < columns(); ++column) {
    check_not_negative("a knee", knees[column]);
    if (!std::isfinite(shifts[column]) || !std::isfinite(scales[column]) || scales[column] <= 0)
      fail("column ", column, " needs a finite shift and a positive scale");
  }
}

void ColumnPlan::apply(const double* row, double* out) const {
  for (std::size_t column = 0; column < columns(); ++column) {
    double value = row[column];
    for (std::size_t spike = 0; spike < spikes.rows(); ++spike) {
      if (value == spikes(spike, column)) value = std::numeric_limits<double>::quiet_NaN();
    }
    if (knees[column] > 0) value = signed_log(value / knees[column]);
    out[column] = std::clamp((value - shifts[column]) / scales[column], -farthest, farthest);
  }
}

void ColumnPlan::apply(const TableView& table, Span<double> out) const {
  check();
  check_width(table, columns());
  check_size("out", out.size(), table.rows() * columns());
  const Points points(table);
  Blocks(table.rows(), 16 * columns()).for_each([&](const Block& block) {
    for (std::size_t row = block.first; row < block.end(); ++row) {
      double* values = &out[row * columns()];
      points.copy_row(row, values);
      check_no_infinity(table, row);
      apply(values, values);
    }
  });
}

ModelState ColumnPlan::state() const {
  ModelState state;
  state.set_vector("knees", knees);
  state.set_vector("shifts", shifts);
  state.set_vector("scales", scales);
  state.set_matrix("spikes", spikes);
  return state;
}

ColumnPlan ColumnPlan::from_state(const ModelState& state) {
  return {state.values<double>("knees"), state.values<double>("shifts"),
          state.values<double>("scales"), state.matrix("spikes")};
}

}  // namespace limner
