#include "partition/empty_clusters.hpp"

#include <utility>

#include "base/progress.hpp"
#include "partition/own_distances.hpp"

namespace limner {
namespace {

std::vector<std::size_t> count_members(const Problem& problem, Span<const Label> labels) {
  std::vector<std::size_t> members(problem.clusters());
  const Weights weights = problem.weights();
  for (std::size_t row = 0; row < labels.size(); ++row) {
    members[static_cast<std::size_t>(labels[row])] += weight_of(weights, row) > 0 ? 1 : 0;
  }
  return members;
}

/// Takes a row and its copies out of the running, by zeroing their distances.
std::vector<std::size_t> take_copies(const Points& points, std::size_t row,
                                     std::vector<double>& squared) {
  const RowMatcher matcher(points, row);
  const double distance = squared[row];
  std::vector<std::size_t> copies;
  for (std::size_t other = row; other < squared.size(); ++other) {
    if (squared[other] != distance || !matcher.matches(other)) continue;
    copies.push_back(other);
    squared[other] = 0;
  }
  return copies;
}

}  // namespace

std::vector<Move> Refiller::plan(const Matrix& centres, Span<const Label> labels) {
  const Points& points = problem_.points();
  const OwnDistances own(points, centres);
  std::vector<double> squared(points.size());
  const double inertia = Blocks(points.size(), 4 * points.row_cost()).sum([&](const Block& block) {
    own.squared(row_range(block), &labels[block.first], &squared[block.first]);
    for (std::size_t row = block.first; row < block.end(); ++row) {
      if (weight_of(problem_.weights(), row) == 0) squared[row] = 0;
    }
    return weighted_sum(block, &squared[block.first], problem_.weights());
  });
  std::vector<Move> moves;
  if (!(inertia < last_inertia_)) return moves;
  last_inertia_ = inertia;

  std::vector<std::size_t> members = count_members(problem_, labels);
  for (std::size_t empty = 0; empty < members.size(); ++empty) {
    while (members[empty] == 0) {
      poll_watch();
      const auto farthest = std::max_element(squared.begin(), squared.end());
      if (*farthest == 0) return moves;
      const auto row = static_cast<std::size_t>(farthest - squared.begin());
      const std::vector<std::size_t> copies = take_copies(points, row, squared);
      std::size_t& donor = members[static_cast<std::size_t>(labels[row])];
      if (copies.size() >= donor) continue;
      donor -= copies.size();
      members[empty] = copies.size();
      for (const std::size_t copy : copies)
        moves.push_back({copy, labels[copy], static_cast<Label>(empty)});
    }
  }
  return moves;
}

void occupy_every_cluster(const Problem& problem, Partition& partition) {
  Refiller refiller(problem);
  for (;;) {
    const std::vector<std::size_t> members = count_members(problem, partition.labels);
    const auto empty = static_cast<std::size_t>(std::count(members.begin(), members.end(), 0));
    partition.occupied_clusters = members.size() - empty;
    if (empty == 0) return;
    Matrix centres = partition.model.centres();
    const std::vector<Move> moves = refiller.plan(centres, partition.labels);
    if (moves.empty()) return;
    for (const Move& move : moves) {
      problem.points().copy_row(move.row, centres.row(static_cast<std::size_t>(move.to)));
    }
    problem.round_like_table(centres);
    partition.model = CentreModel(std::move(centres), problem.metric());
    partition.inertia = partition.model.inertia(problem.points().table(), problem.given_weights(),
                                                partition.labels);
  }
}

}  // namespace limner
