#include "neighbours/point_index.hpp"

#include <numeric>
#include <utility>

namespace limner {

using kernels::chunk;

PointIndex::PointIndex(PointSlots slots, double tile_advantage)
    : slots_(std::move(slots)),
      tile_advantage_(tile_advantage),
      alive_(slots_.size()),
      slot_of_(alive_) {
  std::iota(slot_of_.begin(), slot_of_.end(), 0);
  search_cost_ = alive_ * (4 + slots_.columns()) / 2;
  if (slots_.columns() <= most_tree_columns) plant_tree();
}

void PointIndex::plant_tree() {
  const std::vector<std::size_t> order = kd_order(slots_);
  slots_ = slots_.reordered(order);
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) slot_of_[slots_.id(slot)] = slot;
  tree_.emplace(slots_);

  constexpr std::size_t trials = 24;
  std::vector<double> room(slots_.columns());
  std::size_t visits = 0;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    nearest_in_tree((2 * trial + 1) * slots_.size() / (2 * trials), room.data(), &visits);
  }
  const double tree_chunks = tile_advantage_ * static_cast<double>(visits) / trials;
  const auto all_chunks = static_cast<double>(slots_.chunks());
  if (tree_chunks > all_chunks) tree_.reset();
  search_cost_ = static_cast<std::size_t>(std::min(tree_chunks, all_chunks)) * chunk *
                 (8 + slots_.columns()) / 2;
}

Neighbour PointIndex::nearest_in_tree(std::size_t slot, double* room, std::size_t* visits) const {
  slots_.copy_point(slot, room);
  kernels::Search search = new_search(room, slots_.spread(slot), slots_.group(slot));
  search_tree(slot, search);
  if (visits != nullptr) *visits += search.chunks_visited;
  return {search.cost, alive_ > 1 ? static_cast<std::size_t>(search.id) : 0};
}

void PointIndex::find_nearest(Span<const std::size_t> ids, Neighbour* out) const {
  if (!tree_) return find_by_tiles(ids, out);
  // In the tree's order, one search leaves the next one's nodes in cache.
  thread_local std::vector<std::pair<std::size_t, std::size_t>> kept;
  auto& by_slot = kept;
  by_slot.clear();
  for (std::size_t place = 0; place < ids.size(); ++place)
    by_slot.emplace_back(slot_of_[ids[place]], place);
  std::sort(by_slot.begin(), by_slot.end());
  Blocks(ids.size(), search_cost_).for_each([&](const Block& block) {
    thread_local Buffer<double> room;
    for (std::size_t place = block.first; place < block.end(); ++place) {
      out[by_slot[place].second] =
          nearest_in_tree(by_slot[place].first, room.room_for(slots_.columns()));
    }
  });
  if (by_slot.size() > Blocks::largest) by_slot = {};
}

void PointIndex::find_by_tiles(Span<const std::size_t> ids, Neighbour* out) const {
  const std::size_t columns = slots_.columns();
  const std::size_t band = std::clamp<std::size_t>((std::size_t{1} << 15) / columns / 4 * 4, 4, 64);
  const std::size_t bands = ceil_divide(ids.size(), band);
  // A few searches are shared out by the points they look at instead.
  const std::size_t parts =
      std::max<std::size_t>(bands < 8 ? std::min<std::size_t>(8, slots_.chunks() / 8) : 1,
                            1 + slots_.size() * columns / (1 << 24));
  const std::size_t part_size = round_up(ceil_divide(slots_.size(), parts), 2 * chunk);
  const std::size_t step = columns > 64 ? 2 * chunk : 4 * chunk;
  std::vector<kernels::Search> searches(parts * ids.size());
  const double operations =
      static_cast<double>(ids.size() + 2) * static_cast<double>(slots_.size() * (4 + columns));
  parallel_for(bands * parts, operations, [&](std::size_t task) {
    const std::size_t first = task / parts * band;
    const std::size_t count = std::min(band, ids.size() - first);
    thread_local Buffer<double> room;
    double* tile = room.room_for(count * (step + columns));
    double* points = tile + count * step;
    kernels::Search own[64];
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t slot = slot_of_[ids[first + i]];
      slots_.copy_point(slot, points + i * columns);
      own[i] = new_search(nullptr, slots_.spread(slot), slots_.group(slot));
    }
    const kernels::Slots view = slots_.view();
    const std::size_t end = std::min(slots_.chunks() * chunk, (task % parts + 1) * part_size);
    for (std::size_t slot = task % parts * part_size; slot < end; slot += step) {
      const std::size_t width = std::min(step, end - slot);
      kernels::active().distance_tile({kernels::Formula::squared, columns,
                                       view.panel + slot * columns, width / chunk, points, count,
                                       columns, tile, step, nullptr});
      for (std::size_t i = 0; i < count; ++i)
        kernels::active().search_slots(view, slot, width, tile + i * step, own[i]);
    }
    for (std::size_t i = 0; i < count; ++i) searches[(first + i) * parts + task % parts] = own[i];
  });
  for (std::size_t place = 0; place < ids.size(); ++place) {
    const kernels::Search* first = &searches[place * parts];
    const kernels::Search& best =
        *std::min_element(first, first + parts, [](const auto& a, const auto& b) {
          return std::pair(a.cost, a.id) < std::pair(b.cost, b.id);
        });
    out[place] = {best.cost, static_cast<std::size_t>(best.id)};
  }
}

void PointIndex::absorb(std::size_t kept, std::size_t gone, double share, double spread) {
  const std::size_t slot = slot_of_[kept];
  const std::size_t other = slot_of_[gone];
  for (std::size_t column = 0; column < slots_.columns(); ++column) {
    double& value = slots_.value(slot, column);
    // Stepping from the nearer end keeps the rounding error smallest.
    const double target = slots_.value(other, column);
    value =
        share <= 0.5 ? value + share * (target - value) : target + (1 - share) * (value - target);
  }
  slots_.spread(slot) = spread;
  --alive_;
  if (tree_) {
    slots_.make_empty(other);
    tree_->cover(slots_, slot);
  } else {
    slot_of_[slots_.id(slots_.size() - 1)] = other;
    slots_.replace_by_last(other);
  }
}

void PointIndex::tidy() {
  if (tree_ && 2 * alive_ < slots_.size()) plant_tree();
}

}  // namespace limner
