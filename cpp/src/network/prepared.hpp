#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "limner/network.hpp"
#include "network/plan.hpp"

namespace limner {

struct Network::Prepared {
  std::vector<Node> nodes;
  /// Parents before children.
  std::vector<std::size_t> order;
  /// Whether a node's table has no zeros, so that it cannot make evidence impossible.
  std::vector<bool> is_positive;

  /// The plans that took longest to make, most recent first.
  mutable std::deque<std::shared_ptr<const Plan>> plans;
  mutable std::mutex mutex;
};

/// Checks all but the tables, and gives the nodes with parents before children.
std::vector<std::size_t> check_graph(const std::vector<Node>& nodes);

std::size_t table_size(const std::vector<Node>& nodes, std::size_t node);

/// Requires a column for each node, and states that they have.
void check_rows(const StateTable& rows, const std::vector<Node>& nodes);

/// Each node's state under the evidence, or `unknown_state`.
std::vector<State> states_under(const Evidence& evidence, const std::vector<Node>& nodes);

}  // namespace limner
