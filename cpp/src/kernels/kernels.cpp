// Compiled once per instruction set, which LIMNER_KERNELS names. The table is all it exports.

#include "kernels/kernels.hpp"

#include "kernels/bit_sets.hpp"
#include "kernels/conditionals.hpp"
#include "kernels/contraction.hpp"
#include "kernels/counts.hpp"
#include "kernels/dense_rows.hpp"
#include "kernels/distance_tile.hpp"
#include "kernels/gaussians.hpp"
#include "kernels/kernel_sums.hpp"
#include "kernels/member_moments.hpp"
#include "kernels/nearest_point.hpp"
#include "kernels/panel_moments.hpp"
#include "kernels/probe_rows.hpp"
#include "kernels/reductions.hpp"
#include "kernels/responsibilities.hpp"
#include "kernels/rough_sums.hpp"
#include "kernels/screen.hpp"
#include "kernels/search_all.hpp"
#include "kernels/search_centres.hpp"
#include "kernels/search_groups.hpp"
#include "kernels/sparse_rows.hpp"
#include "kernels/stacking.hpp"
#include "kernels/swap_terms.hpp"
#include "kernels/symmetry.hpp"

namespace limner::kernels {
namespace {

constexpr MixtureTable mixture_table = [] {
  MixtureTable table{};
  table.start_shares = start_shares;
  table.normalise = normalise;
  table.trim_shares = trim_shares;
  table.list_shares = list_shares;
  table.prepare_diagonal = prepare_diagonal;
  table.add_panel_scatter = add_panel_scatter;
  table.add_panel_moments = add_panel_moments;
  table.all_finite = all_finite;
  table.add_gaussian = add_gaussian;
  table.add_gaussian_lanes = add_gaussian_lanes;
  table.expect_gaps = expect_gaps;
  table.add_gap_covariances = add_gap_covariances;
  table.add_diagonals = add_diagonals;
  table.add_noise = add_noise;
  table.add_scatter = add_scatter;
  table.add_column_moments = add_column_moments;
  table.summarise_columns = summarise_columns;
  table.sum_events = sum_events;
  table.count_events = count_events;
  table.sum_nibbles = sum_nibbles;
  table.count_bits = count_bits;
  return table;
}();

constexpr NetworkTable network_table{contract, contract_lanes, rescale, count_shared, intersect};

constexpr Table make_table() {
  Table table{};
  table.name = LIMNER_KERNELS_NAME;
  table.double_lanes = double_lanes;
  table.mixture = &mixture_table;
  table.network = &network_table;
  table.add_kernels = add_kernels;
  table.add_roughly = add_roughly;
  table.reach_box = reach_box;
  table.bilinear = bilinear;
  table.stack_rows = stack_rows;
  table.load_rows = load_rows;
  table.load_panel = load_panel;
  table.add_moments = add_moments;
  table.add_transfers = add_transfers;
  table.own_squared_distances = own_squared_distances;
  table.project_rows = project_rows;
  table.probe_rows = probe_rows;
  table.distance_tile = distance_tile;
  table.sparse_squared_distances = sparse_squared_distances;
  table.narrow_chunk = narrow_chunk;
  table.search_all = search_all;
  table.spend_leads = spend_leads;
  table.loosen_bounds = loosen_bounds;
  table.search_centres = search_centres;
  table.search_groups = search_groups;
  table.add_savings = add_savings;
  table.add_margins = add_margins;
  table.first_smallest = first_smallest;
  table.largest_magnitude = largest_magnitude;
  table.divide_and_shift = divide_and_shift;
  table.squared_distance = squared_distance;
  table.add_swap_terms = add_swap_terms;
  table.search_tree = search_tree;
  table.screen_slots = screen_slots;
  table.find_below = find_below;
  table.relax_frontier = relax_frontier;
  table.mirrors_agree = mirrors_agree;
  return table;
}

}  // namespace

extern constexpr Table LIMNER_KERNELS = make_table();

}  // namespace limner::kernels
