// Independent bits. The log probabilities of each four are summed beforehand for all their sixteen
// values, so a row costs one look-up a nibble.

#include "limner/config.hpp"
#include "mixture/part.hpp"

namespace limner {
namespace {

class BernoulliPart final : public Part {
 public:
  explicit BernoulliPart(const MixtureParameters& parameters)
      : components_(parameters.probabilities.rows()),
        columns_(parameters.probabilities.columns()),
        lanes_(round_up(components_, kernels::padding)),
        padded_columns_(round_up(columns_, 32)) {
    require_memory(32 * static_cast<double>(padded_columns_) * static_cast<double>(lanes_),
                   "the table of log probabilities", "use fewer components or columns");
    table_.room_for(4 * padded_columns_ * lanes_);
    log_prior_ = Blocks(padded_columns_ / 4, 256 * lanes_).sum([&](const Block& block) {
      double sum = 0;
      for (std::size_t nibble = block.first; nibble < block.end(); ++nibble)
        sum += fill_nibble(parameters.probabilities, nibble);
      return sum;
    });
  }

  std::size_t cost(const Encoded&) const override { return 8 + padded_columns_ / 2; }

  void add_log_densities(Tile& tile) const override {
    const BitTable& bits = *tile.data().bits();
    thread_local Buffer<double> room;
    kernels::for_mixtures().sum_nibbles(bits.row(0), bits.words_per_row(), tile.rows(),
                                        table_.data(), lanes_, room.room_for(tile.size() * lanes_));
    tile.add_by_row(room.data(), lanes_, components_);
  }

  /// For each component, the weight of the yeses in each column.
  std::size_t statistics_size() const override { return components_ * padded_columns_; }

  void accumulate(Tile& tile, double* statistics) const override {
    const BitTable& bits = *tile.data().bits();
    for (std::size_t c = 0; c < components_; ++c) {
      const Span<const std::size_t> members = tile.members(c);
      if (members.empty()) continue;
      kernels::for_mixtures().count_bits(bits.row(0), bits.words_per_row(), tile.rows(),
                                         members.data(), members.size(), tile.shares_of(c),
                                         statistics + c * padded_columns_);
    }
  }

  void update(const double* statistics, const double* totals, const Smoothing& smoothing,
              MixtureParameters& out) const override {
    // With a pseudo-count, no amount of rounding may make a no impossible.
    const double highest = smoothing.alpha > 0 ? 1 - 0x1p-53 : 1;
    for (std::size_t c = 0; c < components_; ++c) {
      const double total = totals[c] + 2 * smoothing.alpha;
      for (std::size_t column = 0; total > 0 && column < columns_; ++column) {
        out.probabilities(c, column) =
            std::min((statistics[c * padded_columns_ + column] + smoothing.alpha) / total, highest);
      }
    }
  }

  double log_prior(const Smoothing& smoothing) const override {
    return smoothing.alpha * log_prior_;
  }

 private:
  /// Returns the sum of the logs of all its columns' probabilities of yes and of no.
  double fill_nibble(const Matrix& probabilities, std::size_t nibble) {
    using kernels::padding;
    double sum = 0;
    for (std::size_t c = 0; c < lanes_; ++c) {
      double* entries = &table_[(nibble / 8 * lanes_ + c - c % padding) * kernels::nibble_entries +
                                nibble % 8 * 16 * padding + c % padding];
      entries[0] = 0;
      for (std::size_t bit = 0; bit < 4; ++bit) {
        const bool exists = c < components_ && 4 * nibble + bit < columns_;
        const double yes = exists ? safe_log(probabilities(c, 4 * nibble + bit)) : 0;
        const double no = exists ? safe_log(1 - probabilities(c, 4 * nibble + bit)) : 0;
        sum += yes + no;
        for (std::size_t at = 0; at < padding << bit; at += padding) {
          entries[at + (padding << bit)] = entries[at] + yes;
          entries[at] += no;
        }
      }
    }
    return sum;
  }

  std::size_t components_;
  std::size_t columns_;
  std::size_t lanes_;
  std::size_t padded_columns_;
  Buffer<double> table_;
  double log_prior_ = 0;
};

}  // namespace

std::unique_ptr<Part> make_bernoulli_part(const MixtureParameters& parameters) {
  return std::make_unique<BernoulliPart>(parameters);
}

}  // namespace limner
