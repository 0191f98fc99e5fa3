#include <algorithm>
#include <utility>

#include "base/checks.hpp"
#include "mixture/part.hpp"

namespace limner {

void Tile::start(const Encoded& data, RowList rows, Weights weights, std::size_t components) {
  data_ = &data;
  rows_ = rows;
  const std::size_t padded = round_up(rows.count, kernels::chunk);
  // The odd stride keeps the components from falling on the same cache sets.
  const std::size_t stride = padded + kernels::padding;
  shares_ = {share_room_.room_for(components * stride), components, padded, stride};
  has_panel_ = has_number_rows_ = knows_gaps_ = false;
  expected_count_ = 0;
  for (std::size_t place = 0; place < rows.count; ++place)
    weights_[place] = weight_of(weights, row_at(rows, place));
  std::fill(weights_ + rows.count, weights_ + padded, 0.0);
}

double* Tile::panel() {
  const Points& numbers = *data_->numbers();
  if (!std::exchange(has_panel_, true))
    numbers.load_panel(rows_, panel_.room_for(shares_.rows * numbers.columns()));
  return panel_.data();
}

double* Tile::number_rows() {
  const Points& numbers = *data_->numbers();
  if (!std::exchange(has_number_rows_, true)) {
    const std::size_t stride = numbers.padded_columns();
    double* rows = number_rows_.room_for(size() * stride);
    // Narrow vectors leave the end of the padding unwritten.
    for (std::size_t place = 1; place <= size(); ++place)
      std::fill_n(rows + place * stride - kernels::padding, kernels::padding, 0.0);
    numbers.load_rows(rows_, rows);
  }
  return number_rows_.data();
}

void Tile::trim_shares(std::size_t component, double least) {
  trimmed_.resize(shares_.components);
  trimmed_[component] =
      kernels::for_mixtures().trim_shares(shares_of(component), weights_, least, shares_.rows);
}

Span<const std::size_t> Tile::members(std::size_t component) {
  if (member_count(component) > 0)
    kernels::for_mixtures().list_shares(shares_of(component), shares_.rows, members_);
  return {members_, member_count(component)};
}

kernels::Members Tile::member_rows(std::size_t component) {
  const Points& numbers = *data_->numbers();
  const Span<const std::size_t> places = members(component);
  return {number_rows(),        numbers.columns(), numbers.padded_columns(),
          shares_of(component), places.data(),     places.size()};
}

kernels::SharedPanel Tile::shared_panel(std::size_t component) {
  return {panel(), data_->numbers()->columns(), shares_.rows, shares_of(component)};
}

/// Empty unless a whole tile follows.
Span<const char> Tile::next_numbers() const {
  const kernels::Rows& numbers = data_->numbers()->rows();
  const auto* values = static_cast<const char*>(numbers.values);
  if (rows_.ids != nullptr || rows_.first + 2 * shares_.rows > data_->size()) return {values, 0};
  const std::size_t row_bytes = numbers.columns * (numbers.single ? sizeof(float) : sizeof(double));
  return {values + (rows_.first + size()) * row_bytes, size() * row_bytes};
}

void Tile::prefetch_next(std::size_t part, std::size_t parts) const {
  const Span<const char> next = next_numbers();
  for (std::size_t at = part * next.size() / parts; at < (part + 1) * next.size() / parts; at += 64)
    __builtin_prefetch(&next[at], 0, 2);
}

kernels::Upcoming Tile::upcoming(std::size_t part, std::size_t parts) const {
  const Span<const char> next = next_numbers();
  const std::size_t values = shares_.rows * data_->numbers()->columns();
  return {next.data() + part * next.size() / parts,
          kernels::Upcoming::unit * next.size() / (parts * values)};
}

const std::vector<Gap>& Tile::gaps() {
  if (std::exchange(knows_gaps_, true)) return gaps_;
  gaps_.clear();
  const Points& numbers = *data_->numbers();
  const std::size_t columns = numbers.columns();
  if (kernels::for_mixtures().all_finite(panel(), shares_.rows * columns)) return gaps_;
  gappy_places_.clear();
  std::size_t* listed = gap_columns_.room_for(size() * columns + 1);
  std::size_t count = 0;
  std::size_t infinities = 0;
  for (std::size_t place = 0; place < size(); ++place) {
    const double* row =
        panel_.data() + panel_place({static_cast<std::uint32_t>(place), 0}, columns);
    for (std::size_t column = 0; column < columns; ++column) {
      listed[count] = column;
      count += static_cast<std::size_t>(std::isnan(row[column * kernels::chunk]));
      infinities += static_cast<std::size_t>(std::isinf(row[column * kernels::chunk]));
    }
    if (infinities > 0) check_no_infinity(numbers.table(), row_at(rows_, place));
    gap_starts_[place + 1] = count;
    if (count > gap_starts_[place]) gappy_places_.push_back(place);
  }
  // The padding repeats a row, whose gaps would outlast a share of 0.
  for (auto place = static_cast<std::uint32_t>(size()); place < shares_.rows; ++place) {
    for (std::uint32_t column = 0; column < columns; ++column)
      panel_[panel_place({place, column}, columns)] = 0;
  }
  gaps_.resize(count);
  for (const std::size_t place : gappy_places_) {
    for (std::size_t at = gap_starts_[place]; at < gap_starts_[place + 1]; ++at)
      gaps_[at] = {static_cast<std::uint32_t>(place), static_cast<std::uint32_t>(listed[at])};
  }
  sort_by_pattern();
  return gaps_;
}

kernels::GappyRows Tile::gappy_rows() {
  return {number_rows(), data_->numbers()->padded_columns(), gap_starts_};
}

void Tile::sort_by_pattern() {
  // A hash, with the place in its low bits. Patterns that share a hash only make shorter runs.
  for (std::size_t& key : gappy_places_) {
    std::size_t hash = 0;
    for (const std::size_t column : gaps_at(key)) hash = hash * 1000003 + column + 1;
    key += hash * most_rows;
  }
  std::sort(gappy_places_.begin(), gappy_places_.end());
  for (std::size_t& key : gappy_places_) key %= most_rows;
  std::size_t first = 0;
  for (std::size_t index = 0; index < gappy_places_.size(); ++index) {
    const Span<const std::size_t> own = gaps_at(gappy_places_[index]);
    const Span<const std::size_t> run = gaps_at(gappy_places_[first]);
    if (!std::equal(own.begin(), own.end(), run.begin(), run.end())) first = index;
    pattern_sizes_[first] = index + 1 - first;
  }
}

void Tile::add_by_row(const double* values, std::size_t lanes, std::size_t components) const {
  for (std::size_t component = 0; component < components; ++component) {
    double* shares = shares_of(component);
    for (std::size_t place = 0; place < size(); ++place)
      shares[place] += values[place * lanes + component];
  }
}

void Tile::copy_by_row(double* values, std::size_t lanes, std::size_t components) const {
  std::fill_n(values, size() * lanes, 0.0);
  for (std::size_t component = 0; component < components; ++component) {
    const double* shares = shares_of(component);
    for (std::size_t place = 0; place < size(); ++place)
      values[place * lanes + component] = shares[place];
  }
}

}  // namespace limner
