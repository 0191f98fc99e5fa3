#pragma once

#include "kernels/dense_rows.hpp"
#include "kernels/mixture_kernels.hpp"

namespace limner::kernels {
namespace {

// Below this, exp gives subnormal numbers, which are slow and change nothing.
constexpr double vanishing = -700;

LIMNER_INLINE constexpr double inverse_factorial(int count) {
  constexpr double factorials[] = {1,    1,     2,      6,       24,       120,      720,
                                   5040, 40320, 362880, 3628800, 39916800, 479001600};
  return 1 / factorials[count];
}

/// exp for `vanishing` to 0, within a few units in the last place, and 0 for anything lower or NaN.
/// On that range it needs neither the division nor the special cases of xsimd's, which halves it.
LIMNER_INLINE Doubles exp_of_negative(Doubles x) {
  // Adding this rounds to a whole number, and leaves that number, biased, in the lowest bits.
  constexpr double shifter = 0x1.8p52 + 1023;
  const Doubles shifted = xsimd::fma(x, Doubles(1.4426950408889634), Doubles(shifter));
  const Doubles whole = shifted - shifter;
  const Doubles rest = xsimd::fnma(whole, Doubles(1.9082149292705877e-10),
                                   xsimd::fnma(whole, Doubles(0.6931471803691238), x));
  Doubles series(inverse_factorial(12));
  LIMNER_UNROLL
  for (int power = 11; power >= 0; --power)
    series = xsimd::fma(series, rest, Doubles(inverse_factorial(power)));
  const Doubles scale =
      xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(shifted) << 52);
  return xsimd::select(x > Doubles(vanishing), series * scale, Doubles(0.0));
}

/// Each step sweeps all the rows, so that no vector waits on the one before.
inline void normalise(const Shares& shared, const double* weights, double* log_sums,
                      double* winners, double* log_certainties) {
  const Shares shares = shared;
  const Doubles floor(-1e300);
  double* const tops = log_sums;
  double* const sums = log_certainties;
  constexpr size_t width = 2;
  for (size_t row = 0; row < shares.rows; row += width * double_lanes) {
    Doubles top[width] = {floor, floor};
    Doubles winner[width] = {0.0, 0.0};
    Doubles number(0.0);
    for (size_t c = 0; c < shares.components; ++c, number += 1.0) {
      LIMNER_UNROLL
      for (size_t v = 0; v < width; ++v) {
        const Doubles value = load(shares.values + c * shares.stride + row + v * double_lanes);
        winner[v] = xsimd::select(value > top[v], number, winner[v]);
        top[v] = xsimd::select(value > top[v], value, top[v]);
      }
    }
    for (size_t v = 0; v < width; ++v) {
      top[v].store_unaligned(tops + row + v * double_lanes);
      winner[v].store_unaligned(winners + row + v * double_lanes);
    }
  }
  for (size_t row = 0; row < shares.rows; row += double_lanes) {
    const Doubles top = load(tops + row);
    Doubles sum(0.0);
    for (size_t c = 0; c < shares.components; ++c) {
      double* place = shares.values + c * shares.stride + row;
      // Where even the best is beyond the floor, all get equal shares.
      const Doubles share =
          exp_of_negative(xsimd::select(top > floor, load(place) - top, Doubles(0.0)));
      share.store_unaligned(place);
      sum += share;
    }
    sum.store_unaligned(sums + row);
  }
  for (size_t row = 0; weights != nullptr && row < shares.rows; row += double_lanes) {
    const Doubles scale = load(weights + row) / load(sums + row);
    for (size_t at = row; at < shares.components * shares.stride; at += shares.stride) {
      (load(shares.values + at) * scale).store_unaligned(shares.values + at);
    }
  }
  for (size_t row = 0; row < shares.rows; row += double_lanes) {
    const Doubles log_sum = xsimd::log(load(sums + row));
    (load(tops + row) + log_sum).store_unaligned(log_sums + row);
    (-log_sum).store_unaligned(log_certainties + row);
  }
}

inline size_t select_shares(const double* shares, const double* weights, double least, size_t rows,
                            size_t* places, double* total) {
  size_t* out = places;
  Doubles sum(0.0);
  for (size_t row = 0; row < rows; row += float_lanes) {
    const Doubles low = load(shares + row);
    const Doubles high = load(shares + row + double_lanes);
    sum += low + high;
    out = append_set_bits((low > load(weights + row) * least).mask() |
                              (high > load(weights + row + double_lanes) * least).mask()
                                  << double_lanes,
                          row, out);
  }
  *total += xsimd::reduce_add(sum);
  return static_cast<size_t>(out - places);
}

inline bool all_finite(const double* values, size_t count) {
  xsimd::batch_bool<double> finite(true);
  for (size_t i = 0; i < count; i += double_lanes)
    finite = finite & (xsimd::abs(load(values + i)) < Doubles(__builtin_inf()));
  return xsimd::all(finite);
}

}  // namespace
}  // namespace limner::kernels
