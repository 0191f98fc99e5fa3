#pragma once

// Sums of table rows picked by events or by bits, with components in lanes, and the counts that go
// with them.

#include "kernels/dense_rows.hpp"
#include "kernels/mixture_kernels.hpp"

namespace limner::kernels {
namespace {

/// Calls `body(lane, width)` for runs of one, two or three paddings of lanes, with the width in
/// vectors as a type.
template <class Body>
LIMNER_INLINE void for_each_run(size_t lanes, const Body& body) {
  constexpr size_t step = padding / double_lanes;
  size_t lane = 0;
  if constexpr (3 * step <= register_count / 2) {
    for (; lane + 3 * padding <= lanes; lane += 3 * padding)
      body(lane, std::integral_constant<size_t, 3 * step>());
  }
  for (; lane + 2 * padding <= lanes; lane += 2 * padding)
    body(lane, std::integral_constant<size_t, 2 * step>());
  if (lane < lanes) body(lane, std::integral_constant<size_t, step>());
}

inline void sum_events(const Events& shared, RowList list, const double* table, size_t lanes,
                       double* out) {
  const Events events = shared;
  for_each_run(lanes, [&](size_t lane, auto run) LIMNER_INLINE_LAMBDA {
 constexpr size_t width = decltype(run)::value;
    for (size_t place = 0; place < list.count; ++place) {
      const size_t row = row_at(list, place);
      Doubles sums[width];
      LIMNER_UNROLL
      for (Doubles& sum : sums) sum = Doubles(0.0);
      for (size_t entry = events.starts[row]; entry < events.starts[row + 1]; ++entry) {
        const double* values = table + events.numbers[entry] * lanes + lane;
        LIMNER_UNROLL
        for (size_t v = 0; v < width; ++v) sums[v] += load(values + v * double_lanes);
      }
      LIMNER_UNROLL
      for (size_t v = 0; v < width; ++v)
        sums[v].store_unaligned(out + place * lanes + lane + v * double_lanes);
    }
  });
}

inline void count_events(const Events& shared, RowList list, const double* shares, size_t lanes,
                         double* counts) {
  const Events events = shared;
  for_each_run(lanes, [&](size_t lane, auto run) LIMNER_INLINE_LAMBDA {
 constexpr size_t width = decltype(run)::value;
    for (size_t place = 0; place < list.count; ++place) {
      const size_t row = row_at(list, place);
      Doubles share[width];
      LIMNER_UNROLL
      for (size_t v = 0; v < width; ++v)
        share[v] = load(shares + place * lanes + lane + v * double_lanes);
      for (size_t entry = events.starts[row], end = events.starts[row + 1]; entry < end; ++entry) {
        double* values = counts + events.numbers[entry] * lanes + lane;
        LIMNER_UNROLL
        for (size_t v = 0; v < width; ++v)
          (load(values + v * double_lanes) + share[v]).store_unaligned(values + v * double_lanes);
      }
    }
  });
}

inline void sum_nibbles(const std::uint32_t* bits, size_t words, RowList list, const double* table,
                        size_t lanes, double* out) {
  constexpr size_t nibbles = 8;
  for_each_run(lanes, [&](size_t lane, auto run) LIMNER_INLINE_LAMBDA {
 constexpr size_t width = decltype(run)::value;
    // One word's part of the table stays in cache while all the rows pass.
    for (size_t word = 0; word < words; ++word) {
      const double* part = table + word * nibbles * 16 * lanes + lane;
      for (size_t place = 0; place < list.count; ++place) {
        const size_t value = bits[row_at(list, place) * words + word];
        double* own = out + place * lanes + lane;
        Doubles sums[width];
        LIMNER_UNROLL
        for (size_t v = 0; v < width; ++v)
          sums[v] = word == 0 ? Doubles(0.0) : load(own + v * double_lanes);
        LIMNER_UNROLL
        for (size_t nibble = 0; nibble < nibbles; ++nibble) {
          const double* values = part + (nibble * 16 + (value >> 4 * nibble & 15)) * lanes;
          LIMNER_UNROLL
          for (size_t v = 0; v < width; ++v) sums[v] += load(values + v * double_lanes);
        }
        LIMNER_UNROLL
        for (size_t v = 0; v < width; ++v) sums[v].store_unaligned(own + v * double_lanes);
      }
    }
  });
}

/// Each byte's bits as doubles.
struct SpreadBytes {
  alignas(64) double values[256][8] = {};

  constexpr SpreadBytes() {
    for (size_t i = 0; i < size_t{256} * 8; ++i)
      values[i / 8][i % 8] = static_cast<double>(i / 8 >> i % 8 & 1);
  }
};

inline void count_bits(const std::uint32_t* bits, size_t words, RowList list, const size_t* places,
                       size_t count, const double* shares, double* counts) {
  static constexpr SpreadBytes spread;
  constexpr size_t vectors = smaller<size_t>(32 / double_lanes, 8);
  for (size_t column = 0; column < 32 * words; column += vectors * double_lanes) {
    Doubles sums[vectors];
    LIMNER_UNROLL
    for (size_t v = 0; v < vectors; ++v) sums[v] = load(counts + column + v * double_lanes);
    for (size_t i = 0; i < count; ++i) {
      const size_t value = bits[row_at(list, places[i]) * words + column / 32] >> column % 32;
      LIMNER_UNROLL
      for (size_t v = 0; v < vectors; ++v) {
        const size_t bit = v * double_lanes;
        sums[v] = xsimd::fma(load(spread.values[value >> bit / 8 * 8 & 255] + bit % 8),
                             Doubles(shares[places[i]]), sums[v]);
      }
    }
    LIMNER_UNROLL
    for (size_t v = 0; v < vectors; ++v)
      sums[v].store_unaligned(counts + column + v * double_lanes);
  }
}

}  // namespace
}  // namespace limner::kernels
