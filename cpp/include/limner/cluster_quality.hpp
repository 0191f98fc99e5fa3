#pragma once

#include <vector>

#include "limner/metric.hpp"
#include "limner/table_view.hpp"

namespace limner {

/// Each row's silhouette, from -1 (nearer another cluster) to 1, in O(n) memory. A row alone in
/// its cluster gets 0. Labels are any integers, with 2 to n - 1 distinct values.
std::vector<double> silhouettes(const TableView& table, Span<const Label> labels,
                                const Distance& distance = {});

/// The sum of squared distances from each row to its cluster's mean; under cosine, between rows
/// scaled to length 1. Labels run from 0. With no labels, all rows form one cluster.
double sum_of_squares(const TableView& table, Span<const Label> labels = {},
                      Metric metric = Metric::euclidean);

}  // namespace limner
