#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/disjoint_sets.hpp"
#include "base/message.hpp"
#include "hierarchy/merges.hpp"

namespace limner {
namespace {

constexpr std::size_t height_column = 2;
constexpr std::size_t count_column = 3;

}  // namespace

Dendrogram to_dendrogram(const std::vector<Merge>& merges) {
  const std::size_t leaves = merges.size() + 1;
  Matrix matrix(merges.size(), 4);
  DisjointSets sets(leaves);
  std::vector<std::size_t> cluster(leaves);
  std::iota(cluster.begin(), cluster.end(), 0);
  const auto count = [&](std::size_t number) {
    return number < leaves ? 1 : matrix(number - leaves, count_column);
  };
  for (std::size_t step = 0; step < merges.size(); ++step) {
    const std::size_t a = sets.find(merges[step].low);
    const std::size_t b = sets.find(merges[step].high);
    matrix(step, 0) = static_cast<double>(std::min(cluster[a], cluster[b]));
    matrix(step, 1) = static_cast<double>(std::max(cluster[a], cluster[b]));
    matrix(step, height_column) = merges[step].cost;
    matrix(step, count_column) = count(cluster[a]) + count(cluster[b]);
    sets.unite(a, b);
    cluster[std::min(a, b)] = leaves + step;
  }
  return Dendrogram(std::move(matrix));
}

Dendrogram::Dendrogram(Matrix linkage_matrix) : matrix_(std::move(linkage_matrix)) {
  if (matrix_.columns() != 4) fail("a linkage matrix has 4 columns, not ", matrix_.columns());
  std::vector<bool> used(2 * leaves());
  for (std::size_t merge = 0; merge < matrix_.rows(); ++merge) {
    for (const double number : {matrix_(merge, 0), matrix_(merge, 1)}) {
      const bool exists = number >= 0 && number < static_cast<double>(leaves() + merge) &&
                          number == std::floor(number);
      if (!exists || used[static_cast<std::size_t>(number)]) {
        fail("row ", merge, " of the linkage matrix merges cluster ", number, ", which ",
             exists ? "is merged already" : "does not exist by then");
      }
      used[static_cast<std::size_t>(number)] = true;
    }
    const double height = matrix_(merge, height_column);
    if (!(height >= 0) || std::isinf(height))
      fail("row ", merge, " of the linkage matrix has the height ", height);
  }
}

std::vector<Label> Dendrogram::cut(std::size_t clusters) const {
  if (clusters == 0 || clusters > leaves()) {
    fail("n_samples=", leaves(), " should be >= n_clusters=", clusters, " >= 1");
  }
  std::vector<bool> kept(matrix_.rows());
  std::fill_n(kept.begin(), leaves() - clusters, true);
  return label_subtrees(kept);
}

std::vector<Label> Dendrogram::cut_below(double height) const {
  if (std::isnan(height)) fail("the height to cut at is NaN");
  std::vector<bool> kept(matrix_.rows());
  const auto whole = [&](std::size_t cluster) {
    return cluster < leaves() || kept[cluster - leaves()];
  };
  for (std::size_t merge = 0; merge < kept.size(); ++merge) {
    kept[merge] =
        matrix_(merge, height_column) < height && whole(child(merge, 0)) && whole(child(merge, 1));
  }
  return label_subtrees(kept);
}

std::vector<Label> Dendrogram::label_subtrees(const std::vector<bool>& kept) const {
  std::vector<std::size_t> top(2 * leaves() - 1);
  std::iota(top.begin(), top.end(), 0);
  for (std::size_t merge = kept.size(); merge-- > 0;) {
    if (kept[merge]) top[child(merge, 0)] = top[child(merge, 1)] = top[leaves() + merge];
  }
  std::vector<Label> label_of(top.size(), -1);
  std::vector<Label> labels(leaves());
  Label next = 0;
  for (std::size_t row = 0; row < leaves(); ++row) {
    Label& label = label_of[top[row]];
    if (label < 0) label = next++;
    labels[row] = label;
  }
  return labels;
}

std::vector<std::size_t> Dendrogram::leaf_order() const {
  std::vector<std::size_t> order;
  std::vector<std::size_t> waiting{2 * leaves() - 2};
  while (!waiting.empty()) {
    const std::size_t cluster = waiting.back();
    waiting.pop_back();
    if (cluster < leaves()) {
      order.push_back(cluster);
    } else {
      waiting.insert(waiting.end(), {child(cluster - leaves(), 1), child(cluster - leaves(), 0)});
    }
  }
  return order;
}

double Dendrogram::coefficient() const {
  double greatest = 0;
  double first_heights = 0;
  for (std::size_t merge = 0; merge < matrix_.rows(); ++merge) {
    const double height = matrix_(merge, height_column);
    greatest = std::max(greatest, height);
    for (const std::size_t side : {0, 1})
      first_heights += child(merge, side) < leaves() ? height : 0;
  }
  return greatest > 0 ? 1 - first_heights / greatest / static_cast<double>(leaves()) : 0;
}

}  // namespace limner
