#pragma once

#include <cstddef>
#include <vector>

#include "base/random.hpp"
#include "neighbours/points.hpp"

namespace limner {

/// Greedy k-means++: draws a few candidates in proportion to weight times squared distance to the
/// seeds so far, and keeps the one that lowers that sum most. `weights` and the result are by place
/// in the list. Returns fewer than `count` seeds if the distinct rows run out.
std::vector<std::size_t> kmeans_plus_plus(const Points& points, RowList list, Weights weights,
                                          std::size_t count, Random& random);

}  // namespace limner
