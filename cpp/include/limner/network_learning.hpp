#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "limner/network.hpp"

namespace limner {

struct NetworkFitOptions {
  /// A pseudo-count for each cell of each table; 0 is maximum likelihood.
  double alpha = 0;
  /// With unknown states, EM stops once a round changes the mean log-likelihood by less than this.
  double tol = 1e-8;
  std::size_t max_iter = 500;
};

struct NetworkFit {
  Network network;
  /// For each node, the rows of its table whose parents' setting was never seen. They are uniform.
  std::vector<std::vector<std::size_t>> unseen;
  std::size_t rounds = 0;
  bool converged = true;
};

/// Fills in the nodes' tables from the rows.
NetworkFit fit_network(std::vector<Node> nodes, const StateTable& rows,
                       const NetworkFitOptions& options = {}, Weights weights = {});

/// From a parent to a child.
using Arc = std::pair<std::size_t, std::size_t>;

enum class NetworkScore : std::uint8_t { bic, bdeu };

struct StructureOptions {
  NetworkScore score = NetworkScore::bic;
  /// BDeu's equivalent sample size.
  double prior_rows = 1;
  std::vector<Arc> required;
  std::vector<Arc> forbidden;
  std::size_t max_parents = std::numeric_limits<std::size_t>::max();
  /// How long to search, against the default. The time grows more slowly than this.
  double effort = 1;
  std::uint64_t seed = 0;
};

struct Structure {
  std::vector<std::vector<std::size_t>> parents;
  /// Higher is better. BIC is the log-likelihood less half the parameters times the log of n.
  double score = 0;
};

/// Searches for the best-scoring graph over complete rows. `states` has each column's number.
/// The order of the rows changes nothing.
Structure learn_structure(const StateTable& rows, const std::vector<std::size_t>& states,
                          const StructureOptions& options = {}, Weights weights = {});

}  // namespace limner
