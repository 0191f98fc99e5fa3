#include "density/sum_tree.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "neighbours/distinct_rows.hpp"
#include "neighbours/kd_tree.hpp"

namespace limner {
namespace {

using kernels::chunk;

constexpr std::size_t leaf_size = 64;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The listed rows, with near ones next to each other.
std::vector<std::size_t> in_kd_order(const Matrix& points, RowList rows) {
  std::vector<std::size_t> order = kd_order(PointSlots(Points(points), rows));
  for (std::size_t& place : order) place = row_at(rows, place);
  return order;
}

}  // namespace

struct SumTree::Walk {
  kernels::KernelSums state;
  const double* panel;
  /// The place of the point that each query leaves out, if any do.
  std::vector<std::size_t> left_out;
};

SumTree::SumTree(const Sources& sources, bool sorted) : sources_(sources) {
  weights_.resize(sources.points.rows());
  for (std::size_t row = 0; row < weights_.size(); ++row)
    weights_[row] = weight_of(sources.weights, row);
  if (!sorted) return;
  sort_rows();
  add_boxes();
}

/// Copies of a row become one point, since no box could part them.
void SumTree::sort_rows() {
  const std::vector<std::size_t> first = first_copies(TableView(sources_.points));
  std::vector<std::size_t> distinct;
  for (std::size_t row = 0; row < first.size(); ++row) {
    if (first[row] != row) weights_[first[row]] += std::exchange(weights_[row], 0.0);
  }
  for (std::size_t row = 0; row < first.size(); ++row) {
    if (weights_[row] > 0) distinct.push_back(row);
  }
  const std::vector<std::size_t> order = in_kd_order(sources_.points, listed_rows(distinct));
  sorted_points_ = Points(sources_.points).copy_rows(listed_rows(order));
  place_of_.assign(first.size(), order.size());
  std::vector<double> weights(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    place_of_[order[place]] = place;
    weights[place] = weights_[order[place]];
  }
  for (std::size_t row = 0; row < first.size(); ++row) place_of_[row] = place_of_[first[row]];
  weights_ = std::move(weights);
}

void SumTree::add_boxes() {
  const std::size_t columns = points().columns();
  while (boxes_.empty() || boxes_.back().rows() > 1) {
    const Matrix& below = boxes_.empty() ? points() : boxes_.back();
    const std::size_t children = boxes_.empty() ? leaf_size : 2;
    const std::size_t to_high = below.columns() - columns;
    Matrix level(ceil_divide(below.rows(), children), 2 * columns);
    for (std::size_t child = 0; child < below.rows(); ++child) {
      double* box = level.row(child / children);
      for (std::size_t column = 0; column < columns; ++column) {
        const bool is_first = child % children == 0;
        box[column] = std::min(is_first ? infinity : box[column], below(child, column));
        box[columns + column] =
            std::max(is_first ? -infinity : box[columns + column], below(child, to_high + column));
      }
    }
    boxes_.push_back(std::move(level));
  }
}

void SumTree::log_sums(const Queries& queries, RowList listed, double* out) const {
  std::vector<std::size_t> order;
  if (boxes_.size() > 3 && listed.count > chunk) order = in_kd_order(queries.points, listed);
  const RowList rows = order.empty() ? listed : listed_rows(order);
  const double operations = static_cast<double>(rows.count + chunk) *
                            static_cast<double>(points().rows() * (16 + points().columns()));
  parallel_for(ceil_divide(rows.count, chunk), operations, [&](std::size_t task) {
    sum_chunk(queries, slice(rows, task * chunk, chunk), out);
  });
}

void SumTree::sum_chunk(const Queries& queries, RowList listed, double* out) const {
  const KernelShape& shape = sources_.shape;
  const bool compact = is_compact(shape.kernel());
  thread_local Buffer<double> room;
  Points(queries.points).load_panel(listed, room.room_for(chunk * shape.columns()));
  // Half the tolerance goes to what is dropped, and a quarter to each term.
  Walk walk{{static_cast<kernels::Profile>(shape.kernel()),
             1 / (shape.unit() * shape.unit()),
             sources_.tolerance / 4,
             std::log(sources_.total_weight / (sources_.tolerance / 2)),
             {},
             {},
             {}},
            room.data(),
            {}};
  std::fill_n(walk.state.floors, chunk, compact ? 0 : std::numeric_limits<double>::max());
  std::fill_n(walk.state.cutoffs, chunk,
              compact ? shape.unit() * shape.unit() * (1 + 1e-14) : infinity);
  for (std::size_t lane = 0; !queries.left_out.empty() && lane < listed.count; ++lane) {
    const std::size_t row = queries.left_out[row_at(listed, lane)];
    walk.left_out.push_back(place_of_.empty() ? row : place_of_[row]);
  }
  if (boxes_.empty()) {
    for (std::size_t leaf = 0; leaf * leaf_size < points().rows(); ++leaf) add_leaf(walk, leaf);
  } else {
    visit(walk, boxes_.size() - 1, 0);
  }
  for (std::size_t lane = 0; lane < listed.count; ++lane) {
    const std::size_t query = row_at(listed, lane);
    out[query] = std::log(walk.state.sums[lane]) - walk.state.floors[lane];
    if (walk.left_out.empty() || walk.left_out[lane] == points().rows()) continue;
    // The left-out row's copies, and any of its weight beyond 1, still count.
    const std::size_t place = walk.left_out[lane];
    const double rest =
        std::max(weights_[place] - sources_.own_weight(queries.left_out[query]), 0.0);
    out[query] = log_add(
        out[query],
        std::log(rest) + shape.log_height_between(queries.points.row(query), points().row(place)));
  }
}

/// The nearer child goes first, as it tightens the cutoffs most.
void SumTree::visit(Walk& walk, std::size_t level, std::size_t box) const {
  if (level == 0) return add_leaf(walk, box);
  const Matrix& children = boxes_[level - 1];
  const std::size_t columns = points().columns();
  const auto reach = [&](std::size_t child) {
    if (child == children.rows()) return infinity;
    return kernels::active().reach_box(walk.panel, columns, sources_.shape.scales(),
                                       children.row(child), children.row(child) + columns,
                                       walk.state.cutoffs);
  };
  const double left = reach(2 * box);
  const double right = reach(2 * box + 1);
  const std::size_t nearer = 2 * box + (right < left ? 1 : 0);
  if (std::min(left, right) < infinity) visit(walk, level - 1, nearer);
  if (std::max(left, right) < infinity && reach(nearer ^ 1) < infinity)
    visit(walk, level - 1, nearer ^ 1);
}

void SumTree::add_leaf(Walk& walk, std::size_t leaf) const {
  const RowList rows = slice(row_range(0, points().rows()), leaf * leaf_size, leaf_size);
  const double* scales = sources_.shape.scales();
  alignas(64) double tile[leaf_size * chunk];
  kernels::active().distance_tile(
      {scales != nullptr ? kernels::Formula::scaled_squared : kernels::Formula::squared,
       points().columns(), walk.panel, 1, points().data(), rows, points().columns(), tile, chunk,
       scales});
  for (std::size_t lane = 0; lane < walk.left_out.size(); ++lane) {
    const std::size_t within = walk.left_out[lane] - rows.first;
    if (within < rows.count) tile[within * chunk + lane] = infinity;
  }
  // A row of weight 0 must not set the level that the others are taken relative to.
  for (std::size_t place = 0; boxes_.empty() && !sources_.weights.empty() && place < rows.count;
       ++place) {
    if (weights_[rows.first + place] == 0) std::fill_n(tile + place * chunk, chunk, infinity);
  }
  kernels::active().add_kernels(walk.state, tile, &weights_[rows.first], rows.count);
}

}  // namespace limner
