#include "mixture/encoded.hpp"

#include <cmath>
#include <unordered_set>

#include "base/checks.hpp"
#include "base/message.hpp"
#include "base/progress.hpp"

namespace limner {
namespace {

/// Calls `visit(step)` for each step of a sequence between known states, its start included.
template <class Visit>
void for_each_step(const Sequences& sequences, std::size_t index, std::int64_t states,
                   const Visit& visit) {
  const std::int64_t first = sequences.offsets[index];
  const std::int64_t end = sequences.offsets[index + 1];
  if (first < 0 || end < first || end > static_cast<std::int64_t>(sequences.states.size())) {
    fail("the offsets of sequence ", index, " run backwards or past the states");
  }
  std::int64_t from = states;
  for (const std::int64_t to :
       Span(sequences.states.data() + first, static_cast<std::size_t>(end - first))) {
    if (to >= states) fail("sequence ", index, " has state ", to, ", of only ", states);
    if (from >= 0 && to >= 0) visit(from * (states + 1) + to);
    from = to;
  }
  if (index % Blocks::largest == 0) poll_watch();
}

}  // namespace

Encoded::Encoded(const Observations& observations, const MixtureParameters& parameters) {
  assign(observations, parameters);
}

void Encoded::assign(const Observations& observations, const MixtureParameters& parameters) {
  size_ = observations.size();
  numbers_.reset();
  bits_ = nullptr;
  number_names_.clear();
  event_starts_.clear();
  events_.clear();
  const MixtureForm& form = parameters.form;
  const TableView* table = observations.table();
  if (form.family == Family::markov) {
    if (observations.sequences() == nullptr) fail("a Markov mixture takes sequences");
    if (size_ == 0) fail("X is empty: it has no sequences");
    look_up_steps(*observations.sequences(), parameters);
  } else if (form.family == Family::bernoulli) {
    bits_ = observations.bits();
    if (table != nullptr && own_bits_) own_bits_->assign(*table, form.threshold);
    if (table != nullptr)
      bits_ = own_bits_ ? &*own_bits_ : &own_bits_.emplace(*table, form.threshold);
    if (bits_ == nullptr) fail("a Bernoulli mixture takes a table");
  } else {
    if (table == nullptr || table->is_sparse() || table->is_condensed())
      fail("this mixture takes a dense table, not a sparse one");
    check_not_empty(*table);
    if (form.family == Family::independence) check_width(*table, form.levels.size());
    const bool has_categories = form.family == Family::independence &&
                                *std::max_element(form.levels.begin(), form.levels.end()) > 0;
    has_categories ? split_columns(*table, form.levels)
                   : static_cast<void>(numbers_.emplace(*table));
  }
}

void Encoded::split_columns(const TableView& table, const std::vector<std::int64_t>& levels) {
  for (std::size_t column = 0; column < levels.size(); ++column) {
    if (levels[column] > 0) continue;
    number_names_.push_back(column < table.column_names().size() ? table.column_names()[column]
                                                                 : std::to_string(column));
  }
  number_copy_.reshape(size_, number_names_.size());
  event_starts_.assign(1, 0);
  events_.reserve(size_ * (levels.size() - number_names_.size()));
  double* number = number_copy_.data();
  for (std::size_t row = 0; row < size_; ++row) {
    std::int64_t first_event = 0;
    for_each_entry(table, row, [&](std::size_t column, double value) {
      if (levels[column] == 0) {
        *number++ = value;
      } else if (value >= 0 && value < static_cast<double>(levels[column])) {
        const auto code = static_cast<std::int64_t>(value);
        if (static_cast<double>(code) != value)
          fail(table.name(), " has ", value, " in row ", row, ", ", column_phrase(table, column),
               ", which is no category's code");
        events_.push_back(static_cast<std::uint32_t>(first_event + code));
      }
      first_event += levels[column];
    });
    event_starts_.push_back(events_.size());
    if (row % Blocks::largest == 0) poll_watch();
  }
  if (!number_names_.empty())
    numbers_.emplace(TableView(number_copy_).named(table.name(), number_names_));
}

void Encoded::look_up_steps(const Sequences& sequences, const MixtureParameters& parameters) {
  const std::vector<EventRun> runs = event_runs(parameters);
  event_starts_.assign(1, 0);
  events_.reserve(sequences.states.size());
  for (std::size_t index = 0; index < size_; ++index) {
    for_each_step(sequences, index, parameters.form.states, [&](std::int64_t step) {
      events_.push_back(static_cast<std::uint32_t>(event_of_step(parameters.steps, runs, step)));
    });
    event_starts_.push_back(events_.size());
  }
}

void check_columns(const Observations& observations, const MixtureParameters& parameters) {
  const std::size_t columns = column_count(parameters);
  if (const TableView* table = observations.table()) check_width(*table, columns);
  if (const BitTable* bits = observations.bits())
    check_size("a row of X", bits->columns(), columns);
}

std::vector<std::int64_t> steps_taken(const Sequences& sequences, std::int64_t states,
                                      std::vector<std::int64_t> known) {
  std::unordered_set<std::int64_t> steps(known.begin(), known.end());
  for (std::int64_t from = 0; from <= states; ++from) steps.insert(from * (states + 1) + states);
  for (std::size_t index = 0; index + 1 < sequences.offsets.size(); ++index) {
    for_each_step(sequences, index, states, [&](std::int64_t step) { steps.insert(step); });
  }
  known.assign(steps.begin(), steps.end());
  std::sort(known.begin(), known.end());
  return known;
}

std::size_t event_of_step(const std::vector<std::int64_t>& steps, const std::vector<EventRun>& runs,
                          std::int64_t step) {
  const EventRun& run = runs[static_cast<std::size_t>(step) / runs.size()];
  const std::int64_t* found = &steps[run.first];
  for (std::size_t count = run.end - run.first; count > 1; count -= count / 2) {
    found += found[count / 2] <= step ? count / 2 : 0;
  }
  return *found == step ? static_cast<std::size_t>(found - steps.data()) : run.end - 1;
}

}  // namespace limner
