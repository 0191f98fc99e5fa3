#pragma once

#include "kernels/dense_rows.hpp"
#include "kernels/mixture_kernels.hpp"

namespace limner::kernels {
namespace {

inline void normalise(const Shares& shares, const double* weights, double* log_sums,
                      double* winners, double* log_certainties) {
  // Below this, exp gives subnormal numbers, which are slow and change nothing.
  const Doubles vanishing(-700.0);
  const Doubles floor(-1e300);
  for (size_t row = 0; row < shares.rows; row += double_lanes) {
    double* values = shares.values + row;
    Doubles top = floor;
    Doubles winner(0.0);
    for (size_t c = 0; c < shares.components; ++c) {
      const Doubles value = load(values + c * shares.stride);
      winner = xsimd::select(value > top, Doubles(static_cast<double>(c)), winner);
      top = xsimd::select(value > top, value, top);
    }
    Doubles sum(0.0);
    for (size_t c = 0; c < shares.components; ++c) {
      const Doubles value = load(values + c * shares.stride);
      const Doubles gap = xsimd::select(value > floor, value, floor) - top;
      const Doubles share =
          xsimd::select(gap > vanishing, xsimd::exp(xsimd::max(gap, vanishing)), Doubles(0.0));
      share.store_unaligned(values + c * shares.stride);
      sum += share;
    }
    const Doubles log_sum = xsimd::log(sum);
    (top + log_sum).store_unaligned(log_sums + row);
    (-log_sum).store_unaligned(log_certainties + row);
    winner.store_unaligned(winners + row);
    if (weights == nullptr) continue;
    const Doubles scale = load(weights + row) / sum;
    for (size_t c = 0; c < shares.components; ++c) {
      (load(values + c * shares.stride) * scale).store_unaligned(values + c * shares.stride);
    }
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
