#pragma once

// Gaussian log densities, with rows in lanes, and moments, with columns in lanes. Both start from
// each row less the component's own mean, so that nothing cancels.

#include "kernels/dense_rows.hpp"
#include "kernels/mixture_kernels.hpp"

namespace limner::kernels {
namespace {

/// Vectors of rows that are scored together, to fill the registers.
constexpr size_t wide_rows = register_count / 8;

/// Where vector `v` of a group of rows from `first` starts in a panel's first column.
LIMNER_INLINE size_t panel_offset(size_t first, size_t v, size_t columns) {
  const size_t row = first + v * double_lanes;
  return row / chunk * chunk * columns + row % chunk;
}

template <size_t Width>
LIMNER_INLINE void add_gaussian_rows(const double* panel, size_t first, size_t columns,
                                     const Gaussian& gaussian, double* room, double* out) {
  for (size_t column = 0; column < columns; ++column) {
    LIMNER_UNROLL
    for (size_t v = 0; v < Width; ++v) {
      const Doubles value = load(panel + panel_offset(first, v, columns) + column * chunk);
      (value - gaussian.mean[column]).store_unaligned(room + (column * Width + v) * double_lanes);
    }
  }
  Doubles squares[Width];
  LIMNER_UNROLL
  for (Doubles& sum : squares) sum = Doubles(0.0);
  const double* factor = gaussian.whitener;
  for (size_t top = 0; top < columns; top += whitener_band) {
    Doubles white[whitener_band][Width];
    LIMNER_UNROLL
    for (size_t i = 0; i < whitener_band * Width; ++i) white[i / Width][i % Width] = Doubles(0.0);
    const auto add_column = [&](size_t column, size_t first_row) LIMNER_INLINE_LAMBDA {
      LIMNER_UNROLL
      for (size_t i = first_row; i < whitener_band; ++i) {
        LIMNER_UNROLL
        for (size_t v = 0; v < Width; ++v) {
          white[i][v] = xsimd::fma(load(room + (column * Width + v) * double_lanes),
                                   Doubles(factor[i]), white[i][v]);
        }
      }
      factor += whitener_band;
    };
    for (size_t column = 0; column < top; ++column) add_column(column, 0);
    // The band's last block is a triangle.
    LIMNER_UNROLL
    for (size_t i = 0; i < whitener_band; ++i) {
      if (top + i < columns) add_column(top + i, i);
    }
    LIMNER_UNROLL
    for (const auto& row : white) {
      LIMNER_UNROLL
      for (size_t v = 0; v < Width; ++v) squares[v] = xsimd::fma(row[v], row[v], squares[v]);
    }
  }
  LIMNER_UNROLL
  for (size_t v = 0; v < Width; ++v) {
    double* place = out + first + v * double_lanes;
    (load(place) + (gaussian.log_peak - 0.5 * squares[v])).store_unaligned(place);
  }
}

inline void add_gaussian(const double* panel, size_t rows, size_t columns, const Gaussian& shared,
                         double* room, double* out) {
  const Gaussian gaussian = shared;
  size_t row = 0;
  for (; row + wide_rows * double_lanes <= rows; row += wide_rows * double_lanes) {
    add_gaussian_rows<wide_rows>(panel, row, columns, gaussian, room, out);
  }
  if (row < rows) add_gaussian_rows<2>(panel, row, columns, gaussian, room, out);
}

inline void add_gaussian_lanes(const double* panel, const GaussianLanes& lanes, double* room,
                               const Shares& out) {
  const size_t columns = lanes.columns, block = padding * (1 + columns * (columns + 3) / 2);
  for (size_t first = 0; first < lanes.count; first += double_lanes) {
    const double* peaks = lanes.values + first / padding * block + first % padding;
    const double* factor = peaks + padding * (1 + columns);
    Doubles squares(0.0);
    for (size_t i = 0; i < columns; ++i) {
      (panel[i * chunk] - load(peaks + padding * (1 + i))).store_unaligned(room + i * double_lanes);
      Doubles white(0.0);
      for (size_t j = 0; j <= i; ++j, factor += padding)
        white = xsimd::fma(load(room + j * double_lanes), load(factor), white);
      squares = xsimd::fma(white, white, squares);
    }
    double found[double_lanes];
    (load(peaks) - 0.5 * squares).store_unaligned(found);
    for (size_t lane = 0; lane < smaller(double_lanes, lanes.count - first); ++lane)
      out.values[(first + lane) * out.stride] += found[lane];
  }
}

template <bool Gaps, size_t Height>
LIMNER_INLINE void add_diagonal_rows(const double* panel, size_t row, size_t columns,
                                     const Diagonals& parts, size_t first, const Shares& out) {
  constexpr size_t width = 2;
  Doubles squares[Height][width];
  LIMNER_UNROLL
  for (size_t i = 0; i < Height * width; ++i) squares[i / width][i % width] = Doubles(0.0);
  for (size_t column = 0; column < columns; ++column) {
    LIMNER_UNROLL
    for (size_t c = 0; c < Height; ++c) {
      const size_t at = (first + c) * columns + column;
      LIMNER_UNROLL
      for (size_t v = 0; v < width; ++v) {
        const Doubles value = load(panel + panel_offset(row, v, columns) + column * chunk);
        const Doubles white = (value - parts.means[at]) * parts.inverse_deviations[at];
        // A gap takes its column's part out of the peak again.
        squares[c][v] = Gaps
                            ? squares[c][v] + xsimd::select(xsimd::isnan(value),
                                                            Doubles(2 * parts.column_log_peaks[at]),
                                                            white * white)
                            : xsimd::fma(white, white, squares[c][v]);
      }
    }
  }
  LIMNER_UNROLL
  for (size_t i = 0; i < Height * width; ++i) {
    double* place = out.values + (first + i / width) * out.stride + row + i % width * double_lanes;
    (load(place) + (parts.log_peaks[first + i / width] - 0.5 * squares[i / width][i % width]))
        .store_unaligned(place);
  }
}

template <bool Gaps>
void add_all_diagonals(const double* panel, size_t columns, const Diagonals parts,
                       const Shares out) {
  for (size_t row = 0; row < out.rows; row += 2 * double_lanes) {
    size_t first = 0;
    for (; first + 4 <= parts.count; first += 4)
      add_diagonal_rows<Gaps, 4>(panel, row, columns, parts, first, out);
    for (; first < parts.count; ++first)
      add_diagonal_rows<Gaps, 1>(panel, row, columns, parts, first, out);
  }
}

inline void add_diagonals(const double* panel, size_t columns, const Diagonals& parts, bool gaps,
                          const Shares& out) {
  gaps ? add_all_diagonals<true>(panel, columns, parts, out)
       : add_all_diagonals<false>(panel, columns, parts, out);
}

constexpr size_t padding_vectors = padding / double_lanes;

/// Adds `double_lanes` rows and `padding` columns of the scatter matrix.
LIMNER_NOINLINE void add_scatter_block(const double* weighted, const double* centred, size_t count,
                                       size_t stride, double* out) {
  Doubles sums[double_lanes][padding_vectors];
  LIMNER_UNROLL
  for (size_t i = 0; i < padding; ++i)
    sums[i / padding_vectors][i % padding_vectors] = Doubles(0.0);
  for (size_t row = 0; row < count * stride; row += stride) {
    LIMNER_UNROLL
    for (size_t i = 0; i < double_lanes; ++i) {
      LIMNER_UNROLL
      for (size_t v = 0; v < padding_vectors; ++v) {
        sums[i][v] = xsimd::fma(load(centred + row + v * double_lanes), Doubles(weighted[row + i]),
                                sums[i][v]);
      }
    }
  }
  LIMNER_UNROLL
  for (size_t i = 0; i < padding; ++i) {
    double* place = out + i / padding_vectors * stride + i % padding_vectors * double_lanes;
    (load(place) + sums[i / padding_vectors][i % padding_vectors]).store_unaligned(place);
  }
}

template <size_t Step>
struct Rotation {
  static constexpr unsigned get(size_t lane, size_t lanes) {
    return static_cast<unsigned>((lane + Step) % lanes);
  }
};

/// For rows of one vector. The products of a row with its rotations, up to half a turn, are all
/// that a symmetric matrix needs, and they never leave the registers.
template <size_t... Step>
void add_narrow_scatter(const Members members, const double* origin, double* sums, double* scatter,
                        std::index_sequence<Step...>) {
  const Doubles centre = load(origin);
  Doubles sum(0.0);
  Doubles products[] = {Doubles(0.0 * Step)...};
  for (size_t i = 0; i < members.count; ++i) {
    const size_t place = members.places[i];
    const Doubles value = load(members.rows + place * padding) - centre;
    const Doubles weighted = value * members.shares[place];
    sum += weighted;
    ((products[Step] = xsimd::fma(
          weighted,
          xsimd::swizzle(value, xsimd::make_batch_constant<std::uint64_t, Rotation<Step>>()),
          products[Step])),
     ...);
  }
  (load(sums) + sum).store_unaligned(sums);
  double lanes[sizeof...(Step)][double_lanes];
  (products[Step].store_unaligned(lanes[Step]), ...);
  LIMNER_UNROLL
  for (size_t i = 0; i < double_lanes; ++i) {
    LIMNER_UNROLL
    for (size_t j = 0; j <= i; ++j) {
      scatter[i * padding + j] +=
          2 * (i - j) <= double_lanes ? lanes[i - j][j] : lanes[double_lanes - (i - j)][i];
    }
  }
}

inline void add_scatter(const Members& shared, const double* origin, double* room, double* sums,
                        double* scatter) {
  const Members members = shared;
  if (members.columns <= double_lanes && members.count > 0) {
    return add_narrow_scatter(members, origin, sums, scatter,
                              std::make_index_sequence<double_lanes / 2 + 1>());
  }
  const size_t stride = members.stride;
  for (size_t first = 0; first < members.count; first += scatter_batch) {
    const size_t count = smaller(scatter_batch, members.count - first);
    double* centred = room;
    double* weighted = room + count * stride;
    for (size_t column = 0; column < stride; column += double_lanes) {
      const Doubles centre = load(origin + column);
      Doubles sum(0.0);
      for (size_t i = 0; i < count; ++i) {
        const size_t place = members.places[first + i];
        const Doubles value = load(members.rows + place * stride + column) - centre;
        value.store_unaligned(centred + i * stride + column);
        (value * members.shares[place]).store_unaligned(weighted + i * stride + column);
        sum += value * members.shares[place];
      }
      (load(sums + column) + sum).store_unaligned(sums + column);
    }
    for (size_t top = 0; top < members.columns; top += double_lanes) {
      for (size_t left = 0; left <= top; left += padding) {
        add_scatter_block(weighted + top, centred + left, count, stride,
                          scatter + top * stride + left);
      }
    }
  }
}

template <bool Gaps, size_t Width>
LIMNER_INLINE void add_moment_columns(const Members& members, size_t column, const double* origin,
                                      double* moments) {
  Doubles sums[3][Width];
  LIMNER_UNROLL
  for (size_t i = 0; i < 3 * Width; ++i) sums[i / Width][i % Width] = Doubles(0.0);
  for (size_t i = 0; i < members.count; ++i) {
    const size_t place = members.places[i];
    const Doubles share(members.shares[place]);
    LIMNER_UNROLL
    for (size_t v = 0; v < Width; ++v) {
      const size_t at = column + v * double_lanes;
      const Doubles raw = load(members.rows + place * members.stride + at) - load(origin + at);
      const auto known = Gaps ? !xsimd::isnan(raw) : xsimd::batch_bool<double>(true);
      const Doubles value = Gaps ? xsimd::select(known, raw, Doubles(0.0)) : raw;
      if (Gaps || v == 0)
        sums[0][v] =
            Gaps ? xsimd::select(known, sums[0][v] + share, sums[0][v]) : sums[0][v] + share;
      sums[1][v] += value * share;
      sums[2][v] = xsimd::fma(value * share, value, sums[2][v]);
    }
  }
  LIMNER_UNROLL
  for (size_t i = 0; i < 3 * Width; ++i) {
    double* place = moments + i / Width * members.stride + column + i % Width * double_lanes;
    (load(place) + sums[i / Width][!Gaps && i < Width ? 0 : i % Width]).store_unaligned(place);
  }
}

template <bool Gaps>
void add_all_moments(const Members members, const double* origin, double* moments) {
  size_t column = 0;
  for (; column + wide_rows * double_lanes <= members.stride; column += wide_rows * double_lanes) {
    add_moment_columns<Gaps, wide_rows>(members, column, origin, moments);
  }
  for (; column < members.columns; column += double_lanes)
    add_moment_columns<Gaps, 1>(members, column, origin, moments);
}

inline void add_column_moments(const Members& members, const double* origin, bool gaps,
                               double* moments) {
  gaps ? add_all_moments<true>(members, origin, moments)
       : add_all_moments<false>(members, origin, moments);
}

}  // namespace
}  // namespace limner::kernels
