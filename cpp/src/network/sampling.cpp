#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "network/prepared.hpp"

namespace limner {
namespace {

/// Rounding in the row's sum never picks a state of probability 0.
State draw_state(const double* row, std::size_t states, double chance) {
  std::size_t state = 0;
  double below = 0;
  for (std::size_t next = 0; next < states; ++next) {
    state = below <= chance && row[next] > 0 ? next : state;
    below += row[next];
  }
  return static_cast<State>(state);
}

}  // namespace

void Network::sample(std::size_t rows, std::uint64_t seed, const Evidence& evidence,
                     Span<State> columns, Span<double> log_weights) const {
  check_size("columns", columns.size(), rows * nodes().size());
  if (!log_weights.empty()) check_size("log_weights", log_weights.size(), rows);
  std::fill(log_weights.begin(), log_weights.end(), 0.0);
  const std::vector<State> fixed = states_under(evidence, nodes());
  const std::vector<State> done = states_under({{}, evidence.done}, nodes());
  Blocks(rows, 32 * nodes().size(), 1024).for_each([&](const Block& block) {
    Random random(seed, block.index);
    std::vector<std::size_t> settings(block.count);
    for (const std::size_t index : prepared().order) {
      const Node& node = nodes()[index];
      std::fill(settings.begin(), settings.end(), 0);
      for (const std::size_t parent : node.parents) {
        const State* own = &columns[parent * rows + block.first];
        const std::size_t size = nodes()[parent].states;
        for (std::size_t i = 0; i < block.count; ++i)
          settings[i] = settings[i] * size + static_cast<std::size_t>(own[i]);
      }
      const State state = fixed[index];
      const bool weighs =
          state != unknown_state && done[index] == unknown_state && !log_weights.empty();
      for (std::size_t i = 0; i < block.count; ++i) {
        const double* row = &node.table[settings[i] * node.states];
        columns[index * rows + block.first + i] =
            state != unknown_state ? state : draw_state(row, node.states, random.uniform());
        if (weighs) log_weights[block.first + i] += std::log(row[state]);
      }
    }
  });
}

}  // namespace limner
