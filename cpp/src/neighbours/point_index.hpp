#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "neighbours/kd_tree.hpp"

namespace limner {

struct Neighbour {
  double cost;
  std::size_t id;
};

/// A search that has found nothing yet, and will take no cost above `limit`.
inline kernels::Search new_search(const double* point, double spread, double group,
                                  double limit = std::numeric_limits<double>::max()) {
  return {point, spread, group, limit, std::numeric_limits<double>::infinity(), 0};
}

/// Finds nearest neighbours among points that may move and go: by a kd-tree while trial searches
/// show that it pays, otherwise by distance tiles. Both give the same answers.
class PointIndex {
 public:
  /// No tree is tried for wider points.
  static constexpr std::size_t most_tree_columns = 128;

  /// `tile_advantage` is how much cheaper a chunk is in the tiles that would stand in for the tree.
  PointIndex(PointSlots slots, double tile_advantage);

  bool has_tree() const { return tree_.has_value(); }
  const PointSlots& slots() const { return slots_; }
  std::size_t slot_of(std::size_t id) const { return slot_of_[id]; }

  /// The operations that one search takes, roughly.
  std::size_t search_cost() const { return search_cost_; }

  /// Each listed point's nearest other, in parallel. There must be one.
  void find_nearest(Span<const std::size_t> ids, Neighbour* out) const;

  /// Runs one search in the tree, which must exist. `hint` is a slot near its point.
  void search_tree(std::size_t hint, kernels::Search& search) const {
    tree_->search(slots_, hint, search);
  }

  /// Sets each slot's group to `group_of(slot)`.
  template <class GroupOf>
  void regroup(const GroupOf& group_of) {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      slots_.group(slot) = static_cast<double>(group_of(slot));
    }
    if (tree_) tree_->mark_groups(slots_);
  }

  /// Moves `kept` by `share` of the way to `gone`, which is removed. Its `spread` must not grow.
  void absorb(std::size_t kept, std::size_t gone, double share, double spread);

  /// Rebuilds the tree if many points have gone since it was built.
  void tidy();

 private:
  void plant_tree();
  Neighbour nearest_in_tree(std::size_t slot, double* room, std::size_t* visits = nullptr) const;
  void find_by_tiles(Span<const std::size_t> ids, Neighbour* out) const;

  PointSlots slots_;
  double tile_advantage_;
  std::size_t alive_;
  std::size_t search_cost_ = 0;
  std::vector<std::size_t> slot_of_;
  std::optional<KdTree> tree_;
};

}  // namespace limner
