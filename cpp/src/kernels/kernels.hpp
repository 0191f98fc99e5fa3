#pragma once

// The boundary of the SIMD code. Only plain data crosses it: a function defined here could be
// compiled with AVX in one unit and then linked into the baseline path.

#include <cstddef>
#include <cstdint>

namespace limner::kernels {

/// A panel stores points in chunks of this many, column by column: `[chunk][column][point]`.
constexpr std::size_t chunk = 16;

/// Buffers that kernels write by whole vectors are padded to a multiple of this many doubles.
constexpr std::size_t padding = 8;

/// A table's rows. Kernels read row `i` as `(values - offset[i]) * factor[i]`, in double.
struct Rows {
  const void* values;
  const void* indices;  ///< Null if dense.
  const void* starts;
  const double* offset;  ///< Null for none; only with `factor`, and dense.
  const double* factor;  ///< Null for none.
  std::size_t columns;
  std::size_t stride;
  bool single;
  bool wide_indices;
};

/// A table as one array for each column.
struct Columns {
  const void* const* values;
  std::size_t count;
  bool single;
};

/// Some rows: `ids[0..count)` or, with null `ids`, those from `first` on.
struct RowList {
  const std::size_t* ids;
  std::size_t first;
  std::size_t count;
};

enum class Formula : std::uint8_t {
  squared,
  half_squared,
  euclidean,
  manhattan,
  chebyshev,
  hamming,
  jaccard,
  gower,
  scaled_squared,
};

/// Distances from each of some rows to each point of a panel. A pair's distance has the same bits
/// wherever it falls in a tile, and whichever of the two is in the panel.
struct Tile {
  Formula formula;
  std::size_t columns;
  const double* panel;
  std::size_t chunks;
  const double* rows;
  RowList list;
  std::size_t row_stride;
  double* out;  ///< `[row][point]`
  std::size_t out_stride;
  const double* column_scales;  ///< For Gower, and scaled squares.
};

/// Dense points laid out for sparse rows: point `j` is `values[column * lanes + j] * scale[j]`.
struct Transposed {
  const double* values;
  const double* scale;
  const double* squared_length;
  std::size_t lanes;  ///< A multiple of `padding`.
};

/// Below this share of the two squared lengths, an expanded squared distance has lost digits.
constexpr double cancellation_share = 1e-4;

/// A row's weight, negative to take it out again, for one cluster's sum.
struct Transfer {
  std::size_t row;
  double weight;
  std::int32_t cluster;
};

/// Centres in float, to rule out most of them cheaply. A point x is held as `(x - origin) * scale`.
/// A computed squared distance s from x is within `relative * s + per_length * |x|^2 + floor` of
/// the true one. All lengths that the filter kernels take and give are in these units.
struct Filter {
  const float* panel;
  const float* squared_length;  ///< Huge for the panel's padding.
  const double* origin;         ///< Padded with zeros to a whole chunk.
  double scale;
  std::size_t centres;
  float relative;
  float per_length;
  float floor;
};

/// A score carries its centre's number in its lowest bits, this many of them.
constexpr int index_bits = 8;

constexpr std::size_t most_groups = 64;

/// Stands for a length or a squared length above every real one.
constexpr float no_bound = 1e37F;

/// Bounds for rows against centres, which are known by panel position and searched in groups of
/// whole chunks. A row has a lower bound for each group or, with groups of one chunk, each centre.
struct Bounds {
  const float* centres;  ///< The filter's centres, row-major, each padded to a whole chunk.
  std::size_t groups;
  std::size_t group_size;
  std::size_t stride;        ///< Lower bounds a row, padded to a whole chunk with `no_bound`.
  const float* drift;        ///< How far each centre has just moved.
  const float* lower_drift;  ///< The most among each lower bound's centres.
  std::int32_t* position;    ///< Each row's centre.
  float* upper;              ///< Each row's distance to it, at most.
  float* lower;              ///< Each row's distance to other centres, at least.
};

/// Rows that a bounded search takes at a time, at most.
constexpr std::size_t bounded_batch = 512;

/// A row's two nearest medoids.
struct Standing {
  double nearest;
  double second;
  double weight;
  std::int32_t cluster;
  std::int32_t second_cluster;
};

/// Points by slot, whole chunks of them. Two points are their squared distance over the sum of
/// their spreads apart. An empty slot's first value is infinite.
struct Slots {
  std::size_t columns;
  const double* panel;
  const double* spread;
  const double* group;  ///< A search ignores the points of its own group.
  const double* id;
};

/// One level of a tree with `chunk` children to a node: the boxes around the level below's chunks.
struct Boxes {
  const double* low;  ///< A panel.
  const double* high;
  const double* spread;  ///< The largest within.
  const double* group;   ///< The one group within, or NaN.
};

/// A search for the nearest point: the lowest cost, and among equals the lowest id.
struct Search {
  const double* point;
  double spread;
  double group;
  double cost;  ///< The best so far; at first, a finite limit.
  double id;
  std::size_t chunks_visited;
  bool has_spreads;  ///< False if all are one half, so that costs are squared distances.
};

/// Searches among a filter's points, with costs as in `Slots`. All values are rounded up.
struct Screen {
  Filter filter;
  std::size_t columns;
  const float* slot_spread;
  const float* slot_limit;  ///< Null, unless the slots are searching as well.
  const float* points;      ///< The searches', times -2, each followed by its squared length.
  const float* spread;
  const float* limit;  ///< The cost that each search has to beat.
  std::size_t count;
};

/// A pair that a screen could not rule out, with bounds on its squared distance.
struct Contact {
  std::uint32_t search;
  std::uint32_t slot;
  float at_least;
  float at_most;
};

/// Points' cheapest edges into a growing tree. An edge's code orders it among those of one length.
struct Frontier {
  double* length;  ///< NaN once a point has joined the tree, and for padding.
  double* code;
  const double* id;
  std::size_t count;  ///< Padded.
};

/// In the order of `limner::Kernel`.
enum class Profile : std::uint8_t { gaussian, exponential, tophat, epanechnikov, linear, cosine };

/// Kernel sums so far for a chunk of queries: each is `sums * exp(-floors)`.
struct KernelSums {
  Profile profile;
  double inverse_square;  ///< Turns a squared distance into one in bandwidths.
  double tolerance;       ///< The relative error that each term may have.
  double log_headroom;  ///< The log of all the weight, over the share of a sum that may be dropped.
  std::size_t count;
  double floors[chunk];
  double sums[chunk];
  double rough_errors[chunk];  ///< At most `tolerance * sums`.
  double cutoffs[chunk];       ///< Squared distances beyond which points no longer matter.
};

constexpr std::size_t density_leaf = 2 * chunk;

/// Squared distances from some of a chunk's queries, a row each, to a leaf of points.
struct LeafDistances {
  const double* squared;
  const double* weights;
  const std::size_t* queries;
  std::size_t count;
};

constexpr std::size_t longest_run = 8;

/// A run of leaves for Gaussian sums in float. Points are `(x - centre) * scales`.
struct RoughRun {
  std::size_t columns;
  std::size_t leaves;
  /// Leaf by leaf: each point's bias, log2(weight / heaviest) - |point|² / 2, and then a column at
  /// a time.
  const float* values;
  const double* centre;
  const double* scales;
  double radius;
  double widest_bias;
  double heaviest;
  /// The share of a query's unspent allowance that may go to the faint terms, when the others are
  /// refused; 0 to refuse a run only as a whole.
  double portion;
};

/// What of a run is left to sum in double.
struct Refusals {
  static constexpr std::size_t most_points = longest_run * density_leaf / 4;
  std::uint64_t whole;  ///< A bit for each query.
  std::uint8_t counts[chunk];
  std::uint8_t points[chunk][most_points];
};

/// A bit for each query that has a box within its cutoff, and their least squared distance to it.
struct Reach {
  std::uint64_t queries;
  double nearest;
};

struct MixtureTable;
struct NetworkTable;

struct Table {
  const char* name;
  std::size_t double_lanes;
  const MixtureTable* mixture;
  const NetworkTable* network;

  /// Columns to rows, in their own precision.
  void (*stack_rows)(const Columns&, std::size_t first, std::size_t count, void* out);
  /// Dense rows to row-major doubles; `stride` is padded.
  void (*load_rows)(const Rows&, RowList, double* out, std::size_t stride);

  /// Dense rows to a panel. The last row repeats to fill the last chunk.
  void (*load_panel)(const Rows&, RowList, double* panel);

  /// Adds the weighted `x - origin` of dense rows to the padded `sums`. Returns their weighted sum
  /// of squares, and raises `farthest` to the largest `|x - origin|` in any column.
  double (*add_moments)(const Rows&, RowList, const double* weights, const double* origin,
                        double* sums, double* farthest);

  /// Adds `weight * (x - origin)` to a sum, both by the transfer's cluster; `stride` is padded.
  void (*add_transfers)(const Rows&, const Transfer*, std::size_t count, const double* origins,
                        double* sums, std::size_t stride);

  /// Each dense row's squared distance to its own row of `centres`. Differences are multiplied by
  /// `scales`, unless null.
  void (*own_squared_distances)(const Rows&, RowList, const std::int32_t* labels,
                                const double* centres, const double* scales, double* out);
  /// Writes `[row][axis]`: each dense row less `origin`, times each of `count` row-major axes.
  void (*project_rows)(const Rows&, RowList, const double* origin, const double* axes,
                       std::size_t count, double* out);

  /// Writes `[probe][row]`: squared distances from wide dense rows to a few padded rows of doubles.
  void (*probe_rows)(const Rows&, RowList, const double* probes, std::size_t count, double* out,
                     std::size_t out_stride);
  void (*distance_tile)(const Tile&);

  /// Squared distances `[row][lane]` from sparse rows, by expansion. Those that cancel come out as
  /// -1, for the caller to work out with care; returns whether any did.
  bool (*sparse_squared_distances)(const Rows&, RowList, const Transposed&, double* out);

  /// Fills one chunk of a filter's panel, and its squared lengths, from a chunk of doubles.
  void (*narrow_chunk)(const Filter&, std::size_t columns, const double* exact, float* panel,
                       float* squared_length);

  /// Each row's likely nearest centre, and by how much it surely beats the rest: not above zero
  /// when in doubt. Outputs are padded to two chunks; `tile` holds two chunks of padded rows.
  void (*search_all)(const Rows&, RowList, const Filter&, float* tile, std::int32_t* positions,
                     float* leads);

  /// Takes each row's cluster's `loss` off its lead. Lists, from `first`, those with none left.
  std::size_t (*spend_leads)(float* leads, const std::int32_t* labels, const float* loss,
                             std::size_t clusters, std::size_t first, std::size_t count,
                             std::size_t* spent);

  /// Loosens the bounds of consecutive rows by the drift. Lists those that might change centre.
  std::size_t (*loosen_bounds)(const Bounds&, std::size_t first, std::size_t count,
                               std::size_t* open);

  /// Searches the centres that each row's bounds leave open, and renews them. `doubts` gets a bit
  /// for each group that may yet hold a nearer centre. `packed` holds the rows, padded to chunks.
  using BoundedSearch = void (*)(const Rows&, RowList, const Filter&, const Bounds&, float* packed,
                                 std::uint64_t* doubts);
  BoundedSearch search_groups;
  BoundedSearch search_centres;

  /// For candidates' `distances[candidate][row]`, adds each one's weighted saving on `current` to
  /// `savings`, and sets its bit in `improves[row]`. Rows are padded, with `current` zero.
  void (*add_savings)(const double* distances, std::size_t stride, std::size_t candidates,
                      const double* current, const double* weights, std::size_t count,
                      double* savings, double* improves);

  /// Adds each row of `values[row][lane]` to `lane_sums`, and its total to `row_sums[row]`.
  void (*add_margins)(const double* values, std::size_t rows, std::size_t lanes, std::size_t stride,
                      double* lane_sums, double* row_sums);

  /// For a tile of candidates in lanes, adds to `gains[lane]` what the listed rows save by moving
  /// to the candidate, and to `losses[cluster][lane]` what they then lose if their medoid goes.
  void (*add_swap_terms)(const double* tile, std::size_t lanes, RowList, const Standing* standings,
                         double* gains, double* losses);

  /// Searches a tree, whose `levels` run from the leaves up, starting with the chunk `hint`.
  void (*search_tree)(const Slots&, const Boxes* levels, std::size_t depth, std::size_t hint,
                      Search&);

  /// Lists the pairs of a search and a slot, of whole chunks from `first`, that may beat a limit.
  std::size_t (*screen_slots)(const Screen&, std::size_t first, std::size_t end, Contact* out);

  /// Lists the places in a tile whose values are below their lane's limit.
  std::size_t (*find_below)(const double* tile, std::size_t rows, std::size_t lanes,
                            const double* limits, std::uint32_t* places);

  /// Offers each point its edge of the given length to `source`; an edge's code is its lower end
  /// times `base` plus its higher end. Returns the place of the best edge, or `count` if none.
  std::size_t (*relax_frontier)(const Frontier&, const double* lengths, double source, double base);

  /// Whether a block of a square matrix and its mirror image lie from 0 to `longest` and within
  /// `slack` of each other. The sides of the block are multiples of `padding`.
  bool (*mirrors_agree)(const Rows&, RowList rows, RowList columns, double slack, double longest);

  /// Adds a leaf to the sums, and renews the cutoffs.
  void (*add_kernels)(KernelSums&, const LeafDistances&);

  /// Tries a run in float for some of a panel's queries. `room` is for a chunk of rows.
  void (*add_roughly)(KernelSums&, const RoughRun&, const double* panel, std::uint64_t queries,
                      float* room, Refusals&);
  /// From one chunk of a panel to a box. Differences are multiplied by `scales`, unless null.
  Reach (*reach_box)(const double* queries, std::size_t columns, const double* scales,
                     const double* low, const double* high, const double* cutoffs);

  /// `left' * matrix * right`, for a matrix of padded rows.
  double (*bilinear)(const double* left, const double* matrix, const double* right,
                     std::size_t rows, std::size_t stride);

  double (*squared_distance)(const double* a, const double* b, std::size_t count);

  /// The largest absolute value of `count` values, a padded number.
  double (*largest_magnitude)(const double* values, std::size_t count);

  /// Writes `count` values of `sums / weight + origin`, both padded.
  void (*divide_and_shift)(const double* sums, double weight, const double* origin,
                           std::size_t count, double* out);

  /// Where the first smallest of `count` values is; 0 if they are NaN.
  std::size_t (*first_smallest)(const double* values, std::size_t count);
};

/// The best kernels that this processor and `LIMNER_SIMD` allow.
const Table& active();

}  // namespace limner::kernels
