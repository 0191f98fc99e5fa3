#pragma once

#include <cstddef>
#include <vector>

#include "limner/mixture_model.hpp"

namespace limner {

inline bool has_matrices(const MixtureForm& form) {
  return form.family == Family::gaussian &&
         (form.covariance == Covariance::full || form.covariance == Covariance::tied);
}

/// One distribution over a run of the columns of `probabilities`: a category column, or a state's
/// next step.
struct EventRun {
  std::size_t first;
  std::size_t end;
  /// How many outcomes there are. For steps, the last event stands for all that are not listed.
  double outcomes;
};

std::vector<EventRun> event_runs(const MixtureParameters& parameters);

/// How many outcomes an event stands for.
inline double multiplicity(const MixtureForm& form, const EventRun& run, std::size_t event) {
  return form.family == Family::markov && event + 1 == run.end
             ? run.outcomes - static_cast<double>(event - run.first)
             : 1;
}

/// The columns of a table that the parameters describe; 0 for sequences.
std::size_t column_count(const MixtureParameters& parameters);

void check_form(const MixtureForm& form);

/// Throws `InvalidInput` unless every shape fits and every distribution is one.
void check_parameters(const MixtureParameters& parameters);

}  // namespace limner
