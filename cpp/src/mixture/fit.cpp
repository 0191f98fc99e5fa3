#include <exception>
#include <optional>
#include <utility>

#include "base/checks.hpp"
#include "mixture/density.hpp"
#include "mixture/em.hpp"
#include "mixture/starts.hpp"

namespace limner {
namespace {

// What `n_init = 0` does: this many starts climb on the sample until they slow down.
constexpr std::size_t brief_starts = 2 * start_kinds;
constexpr double brief_tol = 1e-3;
constexpr std::size_t brief_rounds = 50;

// Further starts to try while every fit so far has collapsed.
constexpr std::size_t spare_starts = 6;

/// Keeps the best finished climb. A sound one beats any collapsed one.
class Contest {
 public:
  Contest(const TrainingSet& set, const Starts& starts) : set_(set), starts_(starts) {}

  bool has_sound_fit() const { return best_ && !best_->collapsed; }

  /// Runs `work`. A singular covariance ends that start alone.
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Singular&) {
      failure_ = std::current_exception();
    }
  }

  void finish(Climb state) {
    const MixtureOptions& options = set_.options();
    climb(set_, set_.whole(), options.tol, options.max_iter, state);
    const bool collapsed = has_collapsed(state.parameters, set_.smoothing());
    if (best_ && std::pair(!collapsed, state.objectives.back()) <=
                     std::pair(!best_->collapsed, best_->objectives.back() + same_objective))
      return;
    best_.emplace(MixtureResult{MixtureModel(std::move(state.parameters)),
                                std::move(state.log_likelihoods), std::move(state.objectives),
                                state.converged, collapsed, starts_.isolated_rows()});
  }

  MixtureResult result() {
    if (!best_) std::rethrow_exception(failure_);
    return std::move(*best_);
  }

  /// Objectives this close differ by rounding, which should not decide.
  static constexpr double same_objective = 1e-9;

 private:
  const TrainingSet& set_;
  const Starts& starts_;
  std::optional<MixtureResult> best_;
  std::exception_ptr failure_;
};

/// Climbs a little from one start of each kind, and keeps those that stay sound.
void climb_briefly(const TrainingSet& set, const Starts& starts, std::size_t first_attempt,
                   std::vector<Climb>& sound) {
  // Rounds that are too short to share out leave each start a thread of its own.
  constexpr std::size_t longest_unshared_round = 2000000;
  const std::size_t round = starts.sample().rows.count * Density(set.blank()).cost(set.data());
  std::optional<Climb> climbs[start_kinds];
  const std::size_t operations = round < longest_unshared_round ? brief_rounds * round : 0;
  parallel_for(start_kinds, static_cast<double>(operations), [&](std::size_t kind) {
    try {
      Climb state{starts.make(first_attempt + kind), {}, {}, false};
      climb(set, starts.sample(), std::max(brief_tol, set.options().tol),
            std::min(brief_rounds, set.options().max_iter), state);
      if (!has_collapsed(state.parameters, set.smoothing())) climbs[kind] = std::move(state);
    } catch (const Singular&) {
      climbs[kind].reset();
    }
  });
  for (std::optional<Climb>& state : climbs) {
    if (state) sound.push_back(std::move(*state));
  }
}

/// Finishes the best of several brief climbs, or the next if that collapses.
void finish_most_promising(const TrainingSet& set, const Starts& starts, Contest& contest) {
  std::vector<Climb> sound;
  climb_briefly(set, starts, 0, sound);
  // If one start of each kind has reached the same height, more are unlikely to differ.
  const auto agrees = [&](const Climb& other) {
    return std::abs(other.objectives.back() - sound[0].objectives.back()) < brief_tol;
  };
  if (sound.size() < start_kinds || !std::all_of(sound.begin(), sound.end(), agrees))
    climb_briefly(set, starts, start_kinds, sound);
  while (!sound.empty() && !contest.has_sound_fit()) {
    auto best = sound.begin();
    for (auto other = best; other != sound.end(); ++other) {
      if (other->objectives.back() > best->objectives.back() + 1e-6) best = other;
    }
    // The history carries on only if the sample was everything.
    if (starts.sample().rows.count < set.whole().rows.count)
      *best = {std::move(best->parameters), {}, {}, false};
    contest.attempt([&] { contest.finish(std::move(*best)); });
    sound.erase(best);
  }
}

MixtureResult best_fit(const TrainingSet& set) {
  const MixtureOptions& options = set.options();
  const Starts starts(set);
  Contest contest(set, starts);
  const auto run = [&](std::size_t attempt) {
    contest.attempt([&] { contest.finish({starts.make(attempt), {}, {}, false}); });
  };
  if (starts.are_fixed() || options.max_iter == 0) {
    run(0);
    return contest.result();
  }
  if (options.n_init == 0) finish_most_promising(set, starts, contest);
  for (std::size_t attempt = 0; attempt < options.n_init; ++attempt) run(attempt);
  // A given number of starts is kept to.
  for (std::size_t spare = 0;
       options.n_init == 0 && spare < spare_starts && !contest.has_sound_fit(); ++spare) {
    if (spare > 0 && starts.sample().rows.count < set.whole().rows.count) break;
    run(spare == 0 ? 0 : brief_starts + spare);
  }
  return contest.result();
}

}  // namespace

MixtureResult fit_mixture(const Observations& observations, const MixtureOptions& options,
                          Weights weights) {
  return best_fit(TrainingSet(observations, options, weights, true));
}

MixtureResult fit_mixture(const MixtureShards& shards, const Observations& sample,
                          const MixtureOptions& options, Weights sample_weights) {
  if (options.form.family == Family::markov) fail("a Markov mixture cannot be fitted in shards");
  check_positive("the number of shards", shards.summaries.size());
  return best_fit(TrainingSet(sample, options, sample_weights, true, &shards));
}

MixtureModel fit_labelled_mixture(const Observations& observations, Span<const Label> classes,
                                  const MixtureOptions& options, Weights weights) {
  if (options.noise) fail("a mixture with observed classes has no noise");
  const TrainingSet set(observations, options, weights, false);
  check_size("y", classes.size(), set.data().size());
  std::vector<Label> labels(set.all().rows.count);
  for (std::size_t place = 0; place < labels.size(); ++place) {
    labels[place] = classes[row_at(set.all().rows, place)];
    if (static_cast<std::size_t>(labels[place]) >= options.n_components) {
      fail("y has class ", labels[place], " in row ", row_at(set.all().rows, place), ", of only ",
           options.n_components);
    }
  }
  return MixtureModel(fit_to_labels(set, set.all(), labels, 0));
}

}  // namespace limner
