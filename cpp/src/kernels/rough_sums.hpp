#pragma once

// Gaussian sums over a leaf in float, from products. A query keeps one only if a bound on its error
// fits into what is left of that query's allowance.

#include "kernels/kernel_sums.hpp"

namespace limner::kernels {
namespace {

constexpr size_t leaf_floats = density_leaf / float_lanes;

/// Writes bias + query·point + shift, for `Height` queries and a leaf.
template <size_t Height>
LIMNER_INLINE void write_powers(const RoughLeaf& leaf, const float* queries, const float* shifts,
                                const size_t* lanes, Floats* out) {
  Floats powers[Height][leaf_floats];
  LIMNER_UNROLL
  for (size_t at = 0; at < Height * leaf_floats; ++at) {
    powers[at / leaf_floats][at % leaf_floats] =
        Floats::load_unaligned(leaf.values + at % leaf_floats * float_lanes);
  }
  for (size_t column = 0; column < leaf.columns; ++column) {
    LIMNER_UNROLL
    for (size_t v = 0; v < leaf_floats; ++v) {
      const Floats points =
          Floats::load_unaligned(leaf.values + (column + 1) * density_leaf + v * float_lanes);
      LIMNER_UNROLL
      for (size_t h = 0; h < Height; ++h)
        powers[h][v] = xsimd::fma(points, Floats(queries[column * chunk + lanes[h]]), powers[h][v]);
    }
  }
  LIMNER_UNROLL
  for (size_t h = 0; h < Height; ++h) {
    LIMNER_UNROLL
    for (size_t v = 0; v < leaf_floats; ++v)
      out[h * leaf_floats + v] = powers[h][v] + shifts[lanes[h]];
  }
}

/// Writes the sum of 2 to those powers for each listed lane. One loop for each stage keeps the
/// chains of dependent operations short enough to overlap.
LIMNER_INLINE void sum_roughly(const RoughLeaf& leaf, const float* queries, const float* shifts,
                               std::uint64_t lanes, float* sums) {
  constexpr size_t height = leaf_floats > register_count / 2 ? 1 : register_count / 2 / leaf_floats;
  size_t listed[chunk] = {};
  size_t count = 0;
  for (; lanes != 0; lanes &= lanes - 1) listed[count++] = lowest_bit(lanes);
  Floats powers[chunk * leaf_floats];
  for (size_t place = 0; place < count; place += height)
    write_powers<height>(leaf, queries, shifts, listed + place, powers + place * leaf_floats);
  Floats parts[chunk];
  for (size_t place = 0; place < count; ++place) {
    Floats sum = clamped_exp2(powers[place * leaf_floats]);
    LIMNER_UNROLL
    for (size_t v = 1; v < leaf_floats; ++v) sum += clamped_exp2(powers[place * leaf_floats + v]);
    parts[place] = sum;
  }
  for (size_t place = 0; place < count; ++place)
    sums[listed[place]] = xsimd::reduce_add(parts[place]);
}

inline std::uint64_t add_roughly(KernelSums& state, const RoughLeaf& leaf, const double* panel,
                                 std::uint64_t lanes, float* room) {
  constexpr double unit_roundoff = 0x1p-24;
  double errors[chunk];
  float shifts[chunk];
  for (size_t lane = 0; lane < chunk; lane += float_lanes) {
    Doubles squared[2] = {Doubles(0.0), Doubles(0.0)};
    Doubles halves[2];
    for (size_t column = 0; column < leaf.columns; ++column) {
      LIMNER_UNROLL
      for (size_t half = 0; half < 2; ++half) {
        halves[half] =
            (load(panel + column * chunk + lane + half * double_lanes) - leaf.centre[column]) *
            leaf.scales[column];
        squared[half] = xsimd::fma(halves[half], halves[half], squared[half]);
      }
      narrow(halves[0], halves[1]).store_unaligned(room + column * chunk + lane);
    }
    LIMNER_UNROLL
    for (size_t half = 0; half < 2; ++half) {
      const size_t at = lane + half * double_lanes;
      const Doubles floor = load(state.floors + at) * 1.4426950408889634;
      halves[half] = floor - squared[half] * 0.5;
      // Each product and sum rounds once; the constant covers the series and the last sums.
      const Doubles length = xsimd::sqrt(squared[half]);
      const Doubles in_power =
          (length * leaf.radius + leaf.widest_bias) * static_cast<double>(leaf.columns + 4) +
          xsimd::abs(halves[half]) * 2.0 + floor * 1e-7 * static_cast<double>(leaf.columns);
      (in_power * (0.71 * unit_roundoff) + 2e-6).store_unaligned(errors + at);
    }
    narrow(halves[0], halves[1]).store_unaligned(shifts + lane);
  }
  float sums[chunk] = {};
  sum_roughly(leaf, room, shifts, lanes, sums);
  for (size_t lane = 0; lane < chunk; lane += double_lanes) {
    const Doubles rough = load(sums + lane);
    const Doubles share = load(errors + lane);
    const Doubles error = xsimd::fma(rough, share, Doubles(0x1p-90)) * leaf.heaviest;
    const Doubles before = load(state.sums + lane);
    const Doubles spent = load(state.rough_errors + lane);
    // A leaf may use its own part of the allowance, and a little of what earlier ones left.
    const Doubles allowed =
        rough * (leaf.heaviest * state.tolerance) + (before * state.tolerance - spent) * (1.0 / 16);
    const auto kept = (error <= allowed) & (share < Doubles(0.01)) & (rough > Doubles(0.0)) &
                      (rough < Doubles(0x1p60));
    xsimd::select(kept, before + rough * leaf.heaviest, before).store_unaligned(state.sums + lane);
    xsimd::select(kept, spent + error, spent).store_unaligned(state.rough_errors + lane);
    lanes &= ~(kept.mask() << lane);
  }
  renew_cutoffs<false>(state);
  return lanes;
}

}  // namespace
}  // namespace limner::kernels
