#pragma once

#include "kernels/dense_rows.hpp"
#include "kernels/exponential.hpp"
#include "kernels/mixture_kernels.hpp"

namespace limner::kernels {
namespace {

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
