// Categories and Markov steps alike: an observation is a list of events, each drawn from one of
// several discrete distributions.

#include "mixture/part.hpp"

namespace limner {
namespace {

class EventPart final : public Part {
 public:
  explicit EventPart(const MixtureParameters& parameters)
      : runs_(event_runs(parameters)),
        components_(parameters.weights.size()),
        has_noise_(parameters.noise_weight > 0),
        lanes_(round_up(components_ + (has_noise_ ? 1 : 0), kernels::padding)),
        table_(parameters.probabilities.columns() * lanes_, 0) {
    log_prior_ =
        Blocks(runs_.size(), 32 * table_.size() / runs_.size()).sum([&](const Block& block) {
          double sum = 0;
          for (const EventRun& run : Span(&runs_[block.first], block.count)) {
            for (std::size_t event = run.first; event < run.end; ++event) {
              double* logs = &table_[event * lanes_];
              for (std::size_t c = 0; c < components_; ++c) {
                logs[c] = safe_log(parameters.probabilities(c, event));
                sum += multiplicity(parameters.form, run, event) * logs[c];
              }
              if (has_noise_) logs[components_] = -std::log(run.outcomes);
            }
          }
          return sum;
        });
  }

  std::size_t cost(const Encoded& data) const override { return 8 + 8 * data.events_per_row(); }

  void add_log_densities(Tile& tile) const override {
    thread_local Buffer<double> room;
    kernels::for_mixtures().sum_events(tile.data().events(), tile.rows(), table_.data(), lanes_,
                                       room.room_for(tile.size() * lanes_));
    tile.add_by_row(room.data(), lanes_, tile.shares().components);
  }

  /// For each event, its weight in each component.
  std::size_t statistics_size() const override { return table_.size(); }

  void accumulate(Tile& tile, double* statistics) const override {
    thread_local Buffer<double> room;
    tile.copy_by_row(room.room_for(tile.size() * lanes_), lanes_, components_);
    kernels::for_mixtures().count_events(tile.data().events(), tile.rows(), room.data(), lanes_,
                                         statistics);
  }

  void update(const double* statistics, const double* /*totals*/, const Smoothing& smoothing,
              MixtureParameters& out) const override {
    for (const EventRun& run : runs_) {
      for (std::size_t c = 0; c < components_; ++c) {
        double total = smoothing.alpha * run.outcomes;
        for (std::size_t event = run.first; event < run.end; ++event)
          total += statistics[event * lanes_ + c];
        for (std::size_t event = run.first; event < run.end; ++event) {
          out.probabilities(c, event) =
              total > 0 ? (statistics[event * lanes_ + c] + smoothing.alpha) / total
                        : 1 / run.outcomes;
        }
      }
    }
  }

  double log_prior(const Smoothing& smoothing) const override {
    return smoothing.alpha * log_prior_;
  }

 private:
  std::vector<EventRun> runs_;
  std::size_t components_;
  bool has_noise_;
  std::size_t lanes_;
  Buffer<double> table_;
  double log_prior_ = 0;
};

}  // namespace

std::unique_ptr<Part> make_event_part(const MixtureParameters& parameters) {
  return std::make_unique<EventPart>(parameters);
}

}  // namespace limner
