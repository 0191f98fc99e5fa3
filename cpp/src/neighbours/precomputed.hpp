#pragma once

#include "limner/table_view.hpp"

namespace limner {

/// Requires a dense square matrix of finite, non-negative values that is symmetric with a zero
/// diagonal, up to rounding. The error names the first place that is not.
void check_dissimilarities(const TableView& matrix);

}  // namespace limner
