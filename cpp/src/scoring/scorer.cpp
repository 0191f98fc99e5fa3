#include "limner/scorer.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <variant>

#include "base/checks.hpp"
#include "base/message.hpp"
#include "limner/centre_model.hpp"
#include "limner/exemplar_model.hpp"
#include "limner/group_model.hpp"
#include "limner/kernel_density.hpp"
#include "limner/model_file.hpp"
#include "limner/network.hpp"

namespace limner {
namespace {

using AnyModel = std::variant<CentreModel, ExemplarModel, MixtureModel, DensityModel,
                              ProjectionModel, GroupModel, Network>;

constexpr double quick_operations = 2e4;
// A model may claim any width where it stores nothing for each column.
constexpr std::size_t most_columns_to_prepare = std::size_t{1} << 24;

template <std::size_t Index = 0>
AnyModel model_in(const ModelState& state) {
  if constexpr (Index < std::variant_size_v<AnyModel>) {
    using Model = std::variant_alternative_t<Index, AnyModel>;
    return state.text("kind") == Model::kind ? AnyModel(Model(state)) : model_in<Index + 1>(state);
  }
  fail<ModelFileError>("the model is of the unknown kind '", state.text("kind"),
                       "'; upgrade limner");
}

struct Shape {
  std::size_t columns;
  /// By `Output`.
  std::array<std::size_t, 4> widths;
};

Shape shape_of(const CentreModel& model) {
  return {model.centres().columns(), {1, 0, 0, model.centres().rows()}};
}
Shape shape_of(const ExemplarModel& model) {
  return {model.columns(), {1, 0, 0, model.exemplars().rows()}};
}
Shape shape_of(const MixtureModel& model) {
  return {model.columns(), {1, model.components(), 1, 0}};
}
Shape shape_of(const DensityModel& model) { return {model.rows().columns(), {0, 0, 1, 0}}; }
Shape shape_of(const ProjectionModel& model) {
  return {model.columns(), {0, 0, 0, model.axes().rows()}};
}
Shape shape_of(const GroupModel& model) { return {model.columns(), {1, model.groups() + 1, 0, 0}}; }
Shape shape_of(const Network& model) { return {model.columns(), {0, 0, 1, 0}}; }

std::vector<std::string> texts_in(const ModelState& state, const std::string& name) {
  return state.arrays.count(name) > 0 ? state.values<std::string>(name)
                                      : std::vector<std::string>();
}

TableView one_row(Span<const double> row) { return {row.data(), 1, row.size()}; }

}  // namespace

struct Scorer::Prepared {
  explicit Prepared(const ModelState& state)
      : model(model_in(state)),
        kind(state.text("kind")),
        shape(std::visit([](const auto& own) { return shape_of(own); }, model)),
        names(texts_in(
            state, state.arrays.count("columns/names") > 0 ? "columns/names" : "columns/labels")),
        label_names(texts_in(state, "label_names")) {
    if (!names.empty() && names.size() != shape.columns)
      fail<ModelFileError>("the model's column names do not fit its ", shape.columns, " columns");
    for (std::size_t column = 0; column < names.size(); ++column) {
      auto& own = codes.emplace_back();
      for (const std::string& label : texts_in(state, message("columns/categories/", column)))
        own.emplace(label, static_cast<double>(own.size()));
    }
    double size = 0;
    for (const auto& [name, array] : state.arrays) {
      const auto* values = std::get_if<std::vector<double>>(&array.values);
      if (values != nullptr && name.rfind("fitted/", 0) != 0)
        size += static_cast<double>(values->size());
    }
    is_quick = size < quick_operations && as<Network>() == nullptr && as<DensityModel>() == nullptr;
  }

  template <class Model>
  const Model* as() const {
    return std::get_if<Model>(&model);
  }

  [[noreturn]] void fail_to_give(const char* what) const {
    fail("a model of ", kind, " gives no ", what);
  }

  AnyModel model;
  std::string kind;
  Shape shape;
  std::vector<std::string> names, label_names;
  std::vector<std::map<std::string, double, std::less<>>> codes;
  bool is_quick = false;
};

Scorer::Scorer(const std::filesystem::path& path) : Scorer(load_model(path)) {}

Scorer::Scorer(const ModelState& state) : prepared_(std::make_shared<const Prepared>(state)) {
  prepare_thread();
}

void Scorer::prepare_thread() const {
  if (columns() > most_columns_to_prepare || prepared_->as<Network>() != nullptr) return;
  const auto& widths = prepared_->shape.widths;
  std::vector<double> row(columns()), out(*std::max_element(widths.begin(), widths.end()));
  const auto room = [&](Output output) { return Span(out.data(), width(output)); };
  // Between them, these rows need the most scratch memory that any can.
  for (const double value : {0.0, 1.0, std::numeric_limits<double>::quiet_NaN()}) {
    std::fill(row.begin(), row.end(), value);
    try {
      if (width(Output::label) > 0) predict(row);
      if (width(Output::probabilities) > 0) predict_proba(row, room(Output::probabilities));
      if (width(Output::log_density) > 0) score_samples(row);
      if (width(Output::coordinates) > 0) transform(row, room(Output::coordinates));
    } catch (const InvalidInput&) {
      continue;
    }
  }
}

const std::string& Scorer::kind() const { return prepared_->kind; }

std::size_t Scorer::columns() const { return prepared_->shape.columns; }

const std::vector<std::string>& Scorer::column_names() const { return prepared_->names; }

const std::vector<std::string>& Scorer::label_names() const { return prepared_->label_names; }

std::size_t Scorer::width(Output output) const {
  return prepared_->shape.widths.at(static_cast<std::size_t>(output));
}

bool Scorer::is_quick() const { return prepared_->is_quick; }

double Scorer::code_of(std::size_t column, std::string_view label) const {
  if (column >= prepared_->codes.size() || prepared_->codes[column].empty())
    fail("column ", column, " holds no categories");
  const auto found = prepared_->codes[column].find(label);
  return found == prepared_->codes[column].end() ? -1 : found->second;
}

void Scorer::predict(const TableView& table, Span<Label> out) const {
  check_size("out", out.size(), table.rows());
  if (const auto* own = prepared_->as<CentreModel>()) return own->predict(table, out);
  if (const auto* own = prepared_->as<ExemplarModel>()) return own->predict(table, out);
  if (const auto* own = prepared_->as<GroupModel>()) return own->score(table, out);
  const auto* mixture = prepared_->as<MixtureModel>();
  if (mixture == nullptr) prepared_->fail_to_give("labels");
  mixture->score(table, {{}, out, {}});
}

void Scorer::predict_proba(const TableView& table, Span<double> out) const {
  if (width(Output::probabilities) == 0) prepared_->fail_to_give("probabilities");
  check_size("out", out.size(), table.rows() * width(Output::probabilities));
  if (const auto* own = prepared_->as<GroupModel>()) own->score(table, {}, out);
  if (const auto* own = prepared_->as<MixtureModel>()) own->score(table, {{}, {}, out});
}

void Scorer::score_samples(const TableView& table, Span<double> out) const {
  check_size("out", out.size(), table.rows());
  if (const auto* own = prepared_->as<DensityModel>()) return own->log_densities(table, out);
  if (const auto* own = prepared_->as<Network>()) return own->log_probabilities(table, out);
  const auto* mixture = prepared_->as<MixtureModel>();
  if (mixture == nullptr) prepared_->fail_to_give("densities");
  mixture->score(table, {out, {}, {}});
}

void Scorer::transform(const TableView& table, Span<double> out) const {
  if (const auto* own = prepared_->as<CentreModel>()) return own->transform(table, out);
  if (const auto* own = prepared_->as<ExemplarModel>()) return own->transform(table, out);
  if (const auto* own = prepared_->as<ProjectionModel>()) return own->transform(table, out);
  prepared_->fail_to_give("coordinates");
}

Label Scorer::predict(Span<const double> row) const {
  Label label = 0;
  predict(one_row(row), {&label, 1});
  return label;
}

void Scorer::predict_proba(Span<const double> row, Span<double> out) const {
  predict_proba(one_row(row), out);
}

double Scorer::score_samples(Span<const double> row) const {
  if (const auto* own = prepared_->as<DensityModel>()) return own->log_density(row);
  double score = 0;
  score_samples(one_row(row), {&score, 1});
  return score;
}

void Scorer::transform(Span<const double> row, Span<double> out) const {
  transform(one_row(row), out);
}

}  // namespace limner
