#include <utility>

#include "hierarchy/clusters.hpp"

namespace limner {
namespace {

/// Moves a column that lies far from zero onto it, so that means lose no digits. Within a factor
/// of two, subtraction is exact; a wider column has little to gain.
void centre_far_columns(PointSlots& slots) {
  Blocks(slots.columns(), 8 * slots.size(), 64).for_each([&](const Block& block) {
    for (std::size_t column = block.first; column < block.end(); ++column) {
      const double origin = slots.value(0, column);
      std::size_t near = 0;
      const auto is_near = [&](double value) {
        return value / origin >= 0.5 && value / origin <= 2;
      };
      while (near < slots.size() && is_near(slots.value(near, column))) ++near;
      for (std::size_t slot = 0; near == slots.size() && slot < near; ++slot)
        slots.value(slot, column) -= origin;
    }
  });
}

/// Ward's cost, 2 ab / (a + b) times the squared distance, is the index's with spreads 1 / 2a.
double spread_of(double weight, Linkage linkage) {
  return linkage == Linkage::ward ? 0.5 / weight : 0.5;
}

PointSlots first_means(const Points& points, RowList rows, const std::vector<double>& weights,
                       Linkage linkage) {
  PointSlots slots(points, rows);
  centre_far_columns(slots);
  for (std::size_t slot = 0; slot < slots.size(); ++slot)
    slots.spread(slot) = spread_of(weights[slot], linkage);
  return slots;
}

class MeanClusters final : public Clusters {
 public:
  // Ward's searches come in batches, which suits tiles; the others' come one by one.
  MeanClusters(const Points& points, RowList rows, std::vector<double> weights, Linkage linkage)
      : linkage_(linkage),
        weights_(std::move(weights)),
        index_(first_means(points, rows, weights_, linkage), linkage == Linkage::ward ? 4 : 2) {}

  void find_nearest(Span<const std::size_t> ids, Neighbour* out) override {
    index_.tidy();
    index_.find_nearest(ids, out);
  }

  void merge(Span<const Merge> merges) override {
    for (const Merge& pair : merges) {
      const double total = weights_[pair.low] += weights_[pair.high];
      const double share = linkage_ == Linkage::median ? 0.5 : weights_[pair.high] / total;
      index_.absorb(pair.low, pair.high, share, spread_of(total, linkage_));
    }
  }

  std::size_t search_cost() const override { return index_.search_cost(); }

 private:
  Linkage linkage_;
  std::vector<double> weights_;
  PointIndex index_;
};

}  // namespace

std::unique_ptr<Clusters> clusters_by_means(const Points& points, RowList rows,
                                            std::vector<double> weights, Linkage linkage) {
  return std::make_unique<MeanClusters>(points, rows, std::move(weights), linkage);
}

}  // namespace limner
