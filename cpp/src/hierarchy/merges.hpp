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

/// Disjoint sets, each known by its lowest item.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parent_(size) {
    for (std::size_t item = 0; item < size; ++item) parent_[item] = item;
  }

  std::size_t find(std::size_t item) {
    while (parent_[item] != item) item = parent_[item] = parent_[parent_[item]];
    return item;
  }

  /// Returns false if the two were in one set already.
  bool unite(std::size_t a, std::size_t b) {
    const Merge roots = Merge::of(0, find(a), find(b));
    parent_[roots.high] = roots.low;
    return roots.low != roots.high;
  }

 private:
  std::vector<std::size_t> parent_;
};

/// The tree that merges of rows make in this order, with their costs as heights.
Dendrogram to_dendrogram(const std::vector<Merge>& merges);

}  // namespace limner
