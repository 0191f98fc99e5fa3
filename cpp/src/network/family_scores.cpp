#include "network/family_scores.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace limner {
namespace {

constexpr double most_cells = 1 << 22;

/// `std::lgamma` writes a global sign, so threads may not share it.
double log_gamma(double value) {
  int sign = 0;
  return ::lgamma_r(value, &sign);
}

}  // namespace

FamilyScores::FamilyScores(const CountedRows& rows, const StructureOptions& options)
    : rows_(rows), options_(options), counter_(rows) {
  entropies_.resize(rows.weights.empty() ? std::min<std::size_t>(rows.table.rows, 1 << 12) : 0);
  for (std::size_t n = 1; n < entropies_.size(); ++n)
    entropies_[n] = static_cast<double>(n) * std::log(static_cast<double>(n));
}

double FamilyScores::term(double cells) {
  std::uint64_t key = 0;
  for (const std::size_t column : columns_) key += Random::mix(column + 1);
  key |= 1;
  if (const double* known = terms_.find(key)) return *known;
  const std::vector<double> whole{rows_.total};
  const double prior = options_.prior_rows / cells;
  const bool is_bic = options_.score == NetworkScore::bic;
  const double empty = is_bic ? 0 : log_gamma(prior);
  double sum = 0;
  for (const double count : columns_.empty() ? whole : counter_.count(columns_)) {
    if (is_bic && count < static_cast<double>(entropies_.size())) {
      sum += entropies_[static_cast<std::size_t>(count)];
    } else if (count > 0) {
      sum += is_bic ? count * std::log(count) : log_gamma(count + prior) - empty;
    }
  }
  // On a grid, equivalent graphs tie exactly, and the order of the sum leaves no trace.
  sum = std::round(sum * 0x1p16) * 0x1p-16;
  terms_.set(key, sum);
  return sum;
}

double FamilyScores::of(std::size_t child, const std::vector<std::size_t>& parents,
                        double to_beat) {
  double settings = 1;
  for (const std::size_t parent : parents) settings *= static_cast<double>(rows_.states[parent]);
  const double cells = settings * static_cast<double>(rows_.states[child]);
  const double per_parameter = std::round(std::log(rows_.total) * 0x1p23) * 0x1p-24;
  const double penalty =
      options_.score == NetworkScore::bic ? per_parameter * (cells - settings) : 0;
  if ((cells > most_cells && !parents.empty()) || -penalty < to_beat) return no_score;
  columns_ = parents;
  const double without = term(settings);
  columns_.insert(columns_.end() - (parents.empty() ? 0 : 1), child);
  return term(cells) - without - penalty;
}

}  // namespace limner
