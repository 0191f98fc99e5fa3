#pragma once

// Rows against only the groups of centres that their bounds leave open, with centres in lanes.

#include "kernels/filter.hpp"

namespace limner::kernels {
namespace {

/// Rows scored at once: as many as `transpose_squares` brings together.
constexpr size_t band_rows = double_lanes;
constexpr size_t chunk_vectors = chunk / float_lanes;

/// A bit for each group that might hold a centre as near as `upper`.
LIMNER_INLINE std::uint64_t open_groups(const GroupBounds& bounds, const float* lower,
                                        float upper) {
  std::uint64_t closed = 0;
  for (size_t group = 0; group < bounds.groups; group += float_lanes) {
    closed |= (Floats::load_unaligned(lower + group) > Floats(upper)).mask() << group;
  }
  return ~closed & (~std::uint64_t{0} >> (most_groups - bounds.groups));
}

inline size_t loosen_groups(const GroupBounds& shared, size_t first, size_t count, size_t* open) {
  const GroupBounds bounds = shared;
  size_t found = 0;
  for (size_t row = first; row < first + count; ++row) {
    float* lower = bounds.lower + row * bounds.stride;
    for (size_t group = 0; group < bounds.groups; group += float_lanes) {
      const Floats drift = Floats::load_unaligned(bounds.group_drift + group);
      ((Floats::load_unaligned(lower + group) - drift) * round_down).store_unaligned(lower + group);
    }
    const float upper = (bounds.upper[row] + bounds.drift[bounds.position[row]]) * round_up;
    bounds.upper[row] = upper;
    open[found] = row;
    found += open_groups(bounds, lower, upper) != 0 ? 1 : 0;
  }
  return found;
}

/// One batch of rows on its way through `search_groups`.
class GroupSearch {
 public:
  GroupSearch(const Filter& filter, const GroupBounds& bounds, RowList list, size_t columns,
              float* packed)
      : filter_(filter),
        bounds_(bounds),
        list_(list),
        columns_(columns),
        stride_(padded(columns, chunk)),
        packed_(packed) {}

  /// Packs the rows, times -2, and measures each against its own centre.
  template <class Reader>
  void pack(const Reader reader) {
    const Doubles scale(-2 * filter_.scale);
    const double* origin = filter_.origin;
    for (size_t place = 0; place < list_.count; ++place) {
      const size_t row = row_at(list_, place);
      const size_t upcoming = row_or_last(list_, place + (columns_ > 256 ? 2 : rows_ahead));
      const std::int32_t own = bounds_.position[row];
      const float* centre = bounds_.centres + static_cast<size_t>(own) * stride_;
      float* out = packed_ + place * stride_;
      Floats squares(0.0F);
      Floats products(0.0F);
      const auto emit = [&](size_t column, Doubles low, Doubles high) LIMNER_INLINE_LAMBDA {
        const Floats values = narrow(low, high);
        values.store_unaligned(out + column);
        squares = xsimd::fma(values, values, squares);
        products = xsimd::fma(values, Floats::load_unaligned(centre + column), products);
      };
      Doubles held(0.0);
      reader.for_each_vector([&](size_t column, const auto& loader) LIMNER_INLINE_LAMBDA {
        reader.prefetch(upcoming, column);
        const Doubles values = (reader.read(row, column, loader) - load(origin + column)) * scale;
        if (column % float_lanes != 0) return emit(column - double_lanes, held, values);
        held = values;
      });
      const size_t last = (columns_ - 1) / double_lanes * double_lanes;
      if (last % float_lanes == 0) emit(last, held, Doubles(0.0));
      length_[place] = 0.25F * xsimd::reduce_add(squares);
      own_lower_[place] =
          length_[place] + filter_.squared_length[own] + xsimd::reduce_add(products);
      own_[place] = best_[place] = own;
    }
  }

  void search(std::uint64_t* doubts) {
    bound_own_scores();
    std::uint16_t waiting[most_groups][group_batch];
    size_t counts[most_groups] = {};
    for (size_t place = 0; place < list_.count; ++place) {
      for (auto open = open_groups(bounds_, lower_[place], upper_[place]); open; open &= open - 1) {
        const int group = __builtin_ctzll(open);
        waiting[group][counts[group]++] = static_cast<std::uint16_t>(place);
      }
    }
    for (size_t group = 0; group < bounds_.groups; ++group) {
      for (size_t first = 0; first < counts[group]; first += band_rows) {
        search_band(group, waiting[group] + first, smaller(band_rows, counts[group] - first));
      }
    }
    for (size_t place = 0; place < list_.count; ++place) doubts[place] = settle(place);
  }

 private:
  void bound_own_scores() {
    for (size_t place = list_.count; place < padded(list_.count, float_lanes); ++place) {
      length_[place] = own_lower_[place] = 0;
    }
    for (size_t first = 0; first < list_.count; first += float_lanes) {
      const Margin margin(filter_, Floats::load_unaligned(length_ + first));
      const Ints key =
          xsimd::bitwise_cast<std::int32_t>(Floats::load_unaligned(own_lower_ + first));
      margin.at_most(key).store_unaligned(upper_ + first);
      margin.at_least(key).store_unaligned(own_lower_ + first);
    }
    for (size_t place = 0; place < list_.count; ++place) {
      lower_[place] = bounds_.lower + row_at(list_, place) * bounds_.stride;
    }
  }

  /// Adds the keys of one chunk of centres to each row's podium.
  LIMNER_INLINE void score_chunk(size_t first, size_t group_start,
                                 const float* const (&rows)[band_rows], const float* lengths,
                                 Podium (&podiums)[band_rows]) const {
    const float* centres = filter_.panel + first * columns_;
    Floats scores[band_rows][chunk_vectors];
    LIMNER_UNROLL
    for (size_t v = 0; v < chunk_vectors; ++v) {
      const Floats own = Floats::load_unaligned(filter_.squared_length + first + v * float_lanes);
      LIMNER_UNROLL
      for (size_t r = 0; r < band_rows; ++r) scores[r][v] = own + lengths[r];
    }
    size_t column = 0;
    do {
      LIMNER_UNROLL
      for (size_t v = 0; v < chunk_vectors; ++v) {
        const Floats lanes = Floats::load_unaligned(centres + column * chunk + v * float_lanes);
        LIMNER_UNROLL
        for (size_t r = 0; r < band_rows; ++r) {
          scores[r][v] = xsimd::fma(lanes, Floats(rows[r][column]), scores[r][v]);
        }
      }
    } while (++column < columns_);
    LIMNER_UNROLL
    for (size_t v = 0; v < chunk_vectors; ++v) {
      const auto offset = static_cast<std::int32_t>(first - group_start + v * float_lanes);
      const Ints index = lane_numbers() + (offset & index_mask);
      LIMNER_UNROLL
      for (size_t r = 0; r < band_rows; ++r) podiums[r].add(key_of(scores[r][v], index));
    }
  }

  /// Lane `r` of the result sums up all lanes of `podiums[r]`.
  static LIMNER_INLINE Podium across_lanes(const Podium (&podiums)[band_rows], bool has_seconds) {
    Podium result;
    Floats square[band_rows];
    LIMNER_UNROLL
    for (size_t r = 0; r < band_rows; ++r) square[r] = xsimd::bitwise_cast<float>(podiums[r].first);
    transpose_squares(square);
    LIMNER_UNROLL
    for (const Floats keys : square) result.add(xsimd::bitwise_cast<std::int32_t>(keys));
    if (has_seconds) {
      LIMNER_UNROLL
      for (size_t r = 0; r < band_rows; ++r)
        square[r] = xsimd::bitwise_cast<float>(podiums[r].second);
      transpose_squares(square);
      LIMNER_UNROLL
      for (const Floats keys : square) {
        result.second = xsimd::min(result.second, xsimd::bitwise_cast<std::int32_t>(keys));
      }
    }
    result.add(Podium{swap_halves(result.first), swap_halves(result.second)});
    return result;
  }

  void search_band(size_t group, const std::uint16_t* places, size_t count) {
    const float* rows[band_rows];
    float lengths[float_lanes] = {};
    LIMNER_UNROLL
    for (size_t r = 0; r < band_rows; ++r) {
      const size_t place = places[smaller(r, count - 1)];
      rows[r] = packed_ + place * stride_;
      lengths[r] = length_[place];
    }
    const size_t start = group * bounds_.group_size;
    const size_t end = smaller(start + bounds_.group_size, filter_.centres);
    Podium podiums[band_rows];
    for (size_t first = start; first < end; first += chunk) {
      score_chunk(first, start, rows, lengths, podiums);
    }
    const Podium podium = across_lanes(podiums, bounds_.group_size > float_lanes);

    const Margin margin(filter_, Floats::load_unaligned(lengths));
    std::int32_t winner[float_lanes];
    float winner_lower[float_lanes];
    float winner_upper[float_lanes];
    float rest_lower[float_lanes];
    ((podium.first & index_mask) + static_cast<std::int32_t>(start)).store_unaligned(winner);
    margin.at_least(podium.first).store_unaligned(winner_lower);
    margin.at_most(podium.first).store_unaligned(winner_upper);
    margin.at_least(podium.second).store_unaligned(rest_lower);
    for (size_t r = 0; r < count; ++r) {
      const size_t place = places[r];
      const bool is_own = winner[r] == own_[place];
      const float* rival = is_own ? rest_lower : winner_lower;
      lower_[place][group] = rival[r];
      if (__builtin_expect(!is_own & (winner_upper[r] < upper_[place]), 0)) {
        upper_[place] = winner_upper[r];
        best_[place] = winner[r];
        best_rest_lower_[place] = rest_lower[r];
      }
    }
  }

  std::uint64_t settle(size_t place) {
    const size_t row = row_at(list_, place);
    float* lower = lower_[place];
    if (best_[place] != own_[place]) {
      lower[static_cast<size_t>(best_[place]) / bounds_.group_size] = best_rest_lower_[place];
      float& left_behind = lower[static_cast<size_t>(own_[place]) / bounds_.group_size];
      left_behind = smaller(left_behind, own_lower_[place]);
      bounds_.position[row] = best_[place];
    }
    bounds_.upper[row] = upper_[place];
    return open_groups(bounds_, lower, upper_[place]);
  }

  Filter filter_;
  GroupBounds bounds_;
  RowList list_;
  size_t columns_;
  size_t stride_;
  float* packed_;
  float* lower_[group_batch];
  float length_[group_batch];
  float own_lower_[group_batch];
  float upper_[group_batch];
  float best_rest_lower_[group_batch];
  std::int32_t own_[group_batch];
  std::int32_t best_[group_batch];
};

inline void search_groups(const Rows& rows, RowList list, const Filter& filter,
                          const GroupBounds& bounds, float* packed, std::uint64_t* doubts) {
  GroupSearch search(filter, bounds, list, rows.columns, packed);
  with_reader(rows, [&](const auto reader) { search.pack(reader); });
  search.search(doubts);
}

}  // namespace
}  // namespace limner::kernels
