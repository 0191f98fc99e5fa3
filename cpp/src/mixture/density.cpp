#include "mixture/density.hpp"

namespace limner {

Density::Density(const MixtureParameters& parameters) : parameters_(parameters) {
  if (parameters.means.size() > 0) {
    parts_.push_back(has_matrices(parameters.form) ? make_full_part(parameters)
                                                   : make_diagonal_part(parameters));
  }
  if (parameters.probabilities.size() > 0) {
    parts_.push_back(parameters.form.family == Family::bernoulli ? make_bernoulli_part(parameters)
                                                                 : make_event_part(parameters));
  }
  // A component of weight 0 must lose even to one that finds the observation impossible.
  for (const double weight : parameters.weights)
    log_weights_.push_back(weight > 0 ? std::log(weight) : -1e299);
  if (parameters.noise_weight == 0) return;
  log_weights_.push_back(std::log(parameters.noise_weight));
  const Matrix& box = parameters.noise_box;
  for (std::size_t column = 0; column < box.columns(); ++column) {
    noise_log_heights_.push_back(
        -std::log((box(1, column) - box(0, column)) * (1 + 2 * noise_tail)));
  }
}

std::size_t Density::cost(const Encoded& data) const {
  std::size_t per_component = 32;
  for (const auto& part : parts_) per_component += part->cost(data);
  return 64 + per_component * components();
}

std::size_t Density::tile_rows() const {
  constexpr std::size_t cached_values = std::size_t{1} << 15;
  const std::size_t per_row = components() + 2 * parameters_.means.columns();
  return std::clamp<std::size_t>(cached_values / per_row / 32 * 32, 32, Tile::most_rows);
}

void Density::score(Tile& tile, bool shares, RowScores& out) const {
  kernels::for_mixtures().start_shares(tile.shares(), log_weights_.data());
  if (!noise_log_heights_.empty()) add_noise(tile);
  for (const auto& part : parts_) part->add_log_densities(tile);
  kernels::Shares used = tile.shares();
  used.rows = tile.size() == 1 && !shares ? 1 : used.rows;
  kernels::for_mixtures().normalise(used, shares ? tile.weights() : nullptr, out.log_densities,
                                    out.winners, out.log_certainties);
}

/// Before any part has filled the panel's gaps.
void Density::add_noise(Tile& tile) const {
  const Matrix& box = parameters_.noise_box;
  kernels::for_mixtures().add_noise(
      tile.panel(), tile.shares().rows,
      {box.row(0), box.row(1), noise_log_heights_.data(), box.columns(), noise_tail},
      tile.shares_of(components() - 1));
}

}  // namespace limner
