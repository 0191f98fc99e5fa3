#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/checks.hpp"
#include "base/entries.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/random.hpp"
#include "limner/config.hpp"
#include "limner/network_learning.hpp"
#include "network/batch.hpp"
#include "network/prepared.hpp"

namespace limner {
namespace {

using Counts = std::vector<std::vector<double>>;

constexpr std::size_t slices = 8;

Counts blank_counts(const std::vector<Node>& nodes) {
  Counts counts(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node)
    counts[node].resize(table_size(nodes, node));
  return counts;
}

/// Counts the rows that know a node and all its parents. Returns whether all do.
bool count_family(const std::vector<Node>& nodes, std::size_t node, const StateTable& rows,
                  Weights weights, std::vector<double>& counts) {
  std::vector<std::size_t> family = nodes[node].parents;
  family.push_back(node);
  constexpr std::size_t step = 1024;
  bool is_complete = true;
  for (std::size_t first = 0; first < rows.rows; first += step) {
    const std::size_t count = std::min(step, rows.rows - first);
    std::uint32_t cells[step] = {};
    State signs[step] = {};
    for (const std::size_t member : family) {
      if (rows.columns[member] == nullptr) return false;
      const State* column = rows.columns[member] + first;
      const auto size = static_cast<std::uint32_t>(nodes[member].states);
      for (std::size_t i = 0; i < count; ++i) {
        cells[i] = cells[i] * size + static_cast<std::uint32_t>(column[i]);
        signs[i] |= column[i];
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (signs[i] >= 0) counts[cells[i]] += weight_of(weights, first + i);
      is_complete = is_complete && signs[i] >= 0;
    }
  }
  return is_complete;
}

NetworkFit fit_to_counts(std::vector<Node> nodes, Counts counts, double alpha) {
  std::vector<std::vector<std::size_t>> unseen(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    node.table = std::move(counts[index]);
    const auto states = static_cast<double>(node.states);
    for (std::size_t first = 0; first < node.table.size(); first += node.states) {
      const Span<double> row(&node.table[first], node.states);
      const double total = std::accumulate(row.begin(), row.end(), 0.0);
      if (total == 0) unseen[index].push_back(first / node.states);
      for (double& value : row)
        value = total > 0 ? (value + alpha) / (total + alpha * states) : 1 / states;
    }
  }
  return {Network(std::move(nodes)), std::move(unseen)};
}

/// The E-step: adds the expected counts of the families with gaps, and gives the log-likelihood.
double add_expected_counts(const Network& network, const Batch& batch, std::size_t rows,
                           Weights weights, const std::vector<std::uint8_t>& is_complete,
                           Counts& counts) {
  const std::size_t size = round_up(ceil_divide(rows, slices), kernels::evidence_lanes);
  std::vector<Counts> parts(ceil_divide(rows, size));
  std::vector<double> totals(parts.size());
  const double operations = static_cast<double>(rows) * static_cast<double>(batch.cost());
  parallel_for(parts.size(), operations, [&](std::size_t slice) {
    Counts& own = parts[slice] = blank_counts(network.nodes());
    std::vector<double> shares;
    double total = 0;
    const auto add_row = [&](std::size_t row, const Evaluator& evaluator, std::size_t lane) {
      const double weight = weight_of(weights, row);
      if (weight == 0 || !evaluator.is_possible(lane)) return;
      total += weight * evaluator.log_total(lane);
      const Plan& plan = evaluator.plan();
      for (std::size_t index = 0; index < plan.sources.size(); ++index) {
        const Plan::Source& source = plan.sources[index];
        if (is_complete[source.node] != 0) continue;
        const Plan::Table& table = plan.tables[index];
        shares.assign(table.size, 1.0);
        if (table.marginal != Plan::none) evaluator.read(table.marginal, lane, shares.data());
        double* cells = &own[source.node][evaluator.start_of(source, lane)];
        for (std::size_t i = 0; i < table.size; ++i)
          cells[plan.offsets[source.offsets + i]] += weight * shares[i];
      }
    };
    batch.run(network, slice * size, std::min(rows, (slice + 1) * size), add_row);
    totals[slice] = total;
  });
  for (std::size_t node = 0; node < counts.size(); ++node) {
    if (is_complete[node] != 0) continue;
    std::fill(counts[node].begin(), counts[node].end(), 0.0);
    for (const Counts& part : parts) {
      for (std::size_t i = 0; i < part[node].size(); ++i) counts[node][i] += part[node][i];
    }
  }
  return std::accumulate(totals.begin(), totals.end(), 0.0);
}

}  // namespace

NetworkFit fit_network(std::vector<Node> nodes, const StateTable& rows,
                       const NetworkFitOptions& options, Weights weights) {
  check_graph(nodes);
  check_rows(rows, nodes);
  check_positive("the number of rows", rows.rows);
  check_not_negative("alpha", options.alpha);
  check_positive("max_iter", options.max_iter);
  const double total = check_weights(weights, rows.rows);
  double entries = 0;
  for (std::size_t node = 0; node < nodes.size(); ++node)
    entries += static_cast<double>(table_size(nodes, node));
  require_memory(8 * (slices + 3) * entries, "the network's tables", "use fewer parents or states");
  Counts counts = blank_counts(nodes);
  std::vector<std::uint8_t> is_complete(nodes.size());
  parallel_for(nodes.size(), 8 * static_cast<double>(rows.rows * nodes.size()),
               [&](std::size_t node) {
                 is_complete[node] = count_family(nodes, node, rows, weights, counts[node]) ? 1 : 0;
               });
  if (std::count(is_complete.begin(), is_complete.end(), 0) == 0)
    return fit_to_counts(std::move(nodes), std::move(counts), options.alpha);

  // EM starts from the complete cases. A little noise tells the states of a hidden node apart.
  Counts start = counts;
  Random random(0);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (double& count : start[node]) count += is_complete[node] != 0 ? 0 : 0.5 + random.uniform();
  }
  NetworkFit fit = fit_to_counts(nodes, std::move(start), options.alpha);
  const Batch batch(fit.network, rows, Goal::families);
  double previous = 0;
  for (std::size_t round = 1; round <= options.max_iter; ++round) {
    const double mean =
        add_expected_counts(fit.network, batch, rows.rows, weights, is_complete, counts) / total;
    fit = fit_to_counts(nodes, counts, options.alpha);
    fit.rounds = round;
    fit.converged = round > 1 && std::abs(mean - previous) < options.tol;
    if (fit.converged) break;
    previous = mean;
    report_progress("EM", round, options.max_iter);
  }
  return fit;
}

}  // namespace limner
