#pragma once

#include <cstddef>
#include <tuple>
#include <vector>

#include "limner/hierarchy.hpp"

namespace limner {

/// Joins the clusters that hold two rows, or two items that stand for rows.
struct Merge {
  double cost;
  std::size_t low;
  std::size_t high;

  static Merge of(double cost, std::size_t a, std::size_t b) {
    return a < b ? Merge{cost, a, b} : Merge{cost, b, a};
  }

  /// The order of merging, with the rule for ties.
  bool operator<(const Merge& other) const {
    return std::tie(cost, low, high) < std::tie(other.cost, other.low, other.high);
  }
};

/// The tree that merges of rows make in this order, with their costs as heights.
Dendrogram to_dendrogram(const std::vector<Merge>& merges);

}  // namespace limner
