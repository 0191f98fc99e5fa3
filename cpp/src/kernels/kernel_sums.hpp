#pragma once

// Sums of density kernels, with queries in lanes. Every term is positive and is taken relative to
// the largest, so a sum is as accurate far out in a tail as anywhere.

#include "kernels/dense_rows.hpp"
#include "kernels/exponential.hpp"

namespace limner::kernels {
namespace {

/// Terms are exp(-level): half the squared distance in bandwidths or, if `Root`, the distance.
template <bool Root, int Degree>
void add_decaying(KernelSums& state, double* squared, const double* weights, size_t count) {
  const double factor = Root ? state.inverse_square : state.inverse_square / 2;
  Doubles floors[chunk_doubles];
  Doubles sums[chunk_doubles];
  LIMNER_UNROLL
  for (size_t v = 0; v < chunk_doubles; ++v) floors[v] = load(state.floors + v * double_lanes);
  for (size_t point = 0; point < count; ++point) {
    LIMNER_UNROLL
    for (size_t v = 0; v < chunk_doubles; ++v) {
      double* place = squared + point * chunk + v * double_lanes;
      const Doubles level = Root ? xsimd::sqrt(load(place) * factor) : load(place) * factor;
      level.store_unaligned(place);
      floors[v] = xsimd::min(floors[v], level);
    }
  }
  LIMNER_UNROLL
  for (Doubles& sum : sums) sum = Doubles(0.0);
  for (size_t point = 0; point < count; ++point) {
    LIMNER_UNROLL
    for (size_t v = 0; v < chunk_doubles; ++v) {
      const Doubles term =
          exp_of_negative<Degree>(floors[v] - load(squared + point * chunk + v * double_lanes));
      sums[v] = xsimd::fma(term, Doubles(weights[point]), sums[v]);
    }
  }
  for (size_t v = 0; v < chunk_doubles; ++v) {
    const size_t lane = v * double_lanes;
    const Doubles sum = xsimd::fma(load(state.sums + lane),
                                   exp_of_negative(floors[v] - load(state.floors + lane)), sums[v]);
    sum.store_unaligned(state.sums + lane);
    floors[v].store_unaligned(state.floors + lane);
    // The sum's binary exponent gives its log, rounded down, which is all that a cutoff needs.
    const Doubles exponent =
        xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(sum) >> 52 |
                                    0x4330000000000000) -
        (0x1p52 + 1023);
    const Doubles level =
        (floors[v] + (state.log_headroom - exponent * 0.6931471805599453)) * (1 + 1e-14);
    ((Root ? level * level : level) / factor).store_unaligned(state.cutoffs + lane);
  }
}

template <bool Root>
void add_decaying(KernelSums& state, double* squared, const double* weights, size_t count) {
  if (state.tolerance >= 4e-6) return add_decaying<Root, 5>(state, squared, weights, count);
  if (state.tolerance >= 3e-10) return add_decaying<Root, 8>(state, squared, weights, count);
  add_decaying<Root, 12>(state, squared, weights, count);
}

/// `height(r²)` is the kernel within its reach.
template <class Height>
void add_compact(KernelSums& state, const double* squared, const double* weights, size_t count,
                 const Height& height) {
  for (size_t lane = 0; lane < chunk; lane += double_lanes) {
    Doubles sum(0.0);
    for (size_t point = 0; point < count; ++point) {
      const Doubles r2 = load(squared + point * chunk + lane) * state.inverse_square;
      sum += xsimd::select(r2 < Doubles(1.0), height(xsimd::min(r2, Doubles(1.0))) * weights[point],
                           Doubles(0.0));
    }
    (load(state.sums + lane) + sum).store_unaligned(state.sums + lane);
  }
}

inline void add_kernels(KernelSums& state, double* squared, const double* weights, size_t count) {
  const auto add = [&](const auto& height) { add_compact(state, squared, weights, count, height); };
  switch (state.profile) {
    case Profile::gaussian: return add_decaying<false>(state, squared, weights, count);
    case Profile::exponential: return add_decaying<true>(state, squared, weights, count);
    case Profile::tophat: return add([](Doubles) { return Doubles(1.0); });
    case Profile::epanechnikov: return add([](Doubles r2) { return 1.0 - r2; });
    case Profile::linear: return add([](Doubles r2) { return 1.0 - xsimd::sqrt(r2); });
    case Profile::cosine:
      return add(
          [](Doubles r2) { return xsimd::sin((1.0 - xsimd::sqrt(r2)) * 1.5707963267948966); });
  }
}

inline double reach_box(const double* queries, size_t columns, const double* scales,
                        const double* low, const double* high, const double* cutoffs) {
  Doubles squared[chunk_doubles];
  LIMNER_UNROLL
  for (Doubles& sum : squared) sum = Doubles(0.0);
  for (size_t column = 0; column < columns; ++column) {
    const double scale = scales != nullptr ? scales[column] : 1;
    LIMNER_UNROLL
    for (size_t v = 0; v < chunk_doubles; ++v) {
      const Doubles value = load(queries + column * chunk + v * double_lanes);
      const Doubles gap =
          (xsimd::max(Doubles(low[column]), xsimd::min(Doubles(high[column]), value)) - value) *
          scale;
      squared[v] = xsimd::fma(gap, gap, squared[v]);
    }
  }
  Doubles least(__builtin_inf());
  LIMNER_UNROLL
  for (size_t v = 0; v < chunk_doubles; ++v) {
    least = xsimd::select(squared[v] <= load(cutoffs + v * double_lanes),
                          xsimd::min(least, squared[v]), least);
  }
  return xsimd::reduce_min(least);
}

inline double bilinear(const double* left, const double* matrix, const double* right, size_t rows,
                       size_t stride) {
  Doubles total(0.0);
  for (size_t column = 0; column < stride; column += double_lanes) {
    Doubles sum(0.0);
    for (size_t row = 0; row < rows; ++row)
      sum = xsimd::fma(load(matrix + row * stride + column), Doubles(left[row]), sum);
    total = xsimd::fma(sum, load(right + column), total);
  }
  return xsimd::reduce_add(total);
}

}  // namespace
}  // namespace limner::kernels
