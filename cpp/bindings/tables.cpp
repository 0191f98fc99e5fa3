#include <string>

#include "common.hpp"

namespace limner::bindings {
namespace {

template <class T>
using Exact = py::array_t<T, py::array::c_style>;

/// A view with the arrays and names that it rests on.
struct Table {
  TableView view;
  py::object owner;
  std::string name = "X";
  std::vector<std::string> columns;
};

template <class T>
TableView dense_view(const py::array& array) {
  return {static_cast<const T*>(array.data()), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

template <class Value, class Index>
Table sparse_table(const Exact<Value>& values, const Exact<Index>& indices,
                   const Exact<Index>& offsets, std::size_t columns) {
  const auto span = [](const auto& array) {
    return Span(array.data(), static_cast<std::size_t>(array.size()));
  };
  const TableView view = run_released(
      [&] { return TableView::sparse(span(values), span(indices), span(offsets), columns); });
  return {view, py::make_tuple(values, indices, offsets), "X", {}};
}

template <class Value>
Table condensed_table(const Exact<Value>& values) {
  return {TableView::condensed(Span(values.data(), static_cast<std::size_t>(values.size()))),
          values,
          "X",
          {}};
}

}  // namespace

TableView view_of(py::handle table) {
  if (!py::isinstance<py::array>(table)) {
    const auto& held = table.cast<const Table&>();
    return held.view.named(held.name, held.columns);
  }
  const auto array = py::reinterpret_borrow<py::array>(table);
  if (array.ndim() == 2 && py::isinstance<Exact<double>>(array)) return dense_view<double>(array);
  if (array.ndim() == 2 && py::isinstance<Exact<float>>(array)) return dense_view<float>(array);
  throw py::type_error("expected a C-ordered float32 or float64 matrix");
}

Matrix matrix_of(const Array<double>& array) {
  if (array.ndim() != 2) throw py::value_error("expected a 2D array");
  return {static_cast<std::size_t>(array.shape(0)), static_cast<std::size_t>(array.shape(1)),
          std::vector<double>(array.data(), array.data() + array.size())};
}

py::array array_on(const Matrix& matrix, py::handle owner) {
  py::array array = py::array_t<double>({matrix.rows(), matrix.columns()}, matrix.data(), owner);
  array.attr("flags").attr("writeable") = false;
  return array;
}

void bind_tables(py::module_& module) {
  py::class_<Table>(module, "Table")
      .def(
          py::init([](const py::object& table, std::string name, std::vector<std::string> columns) {
            return Table{view_of(table), table, std::move(name), std::move(columns)};
          }),
          "table"_a, "name"_a, "columns"_a)
      .def_static("condensed", condensed_table<double>)
      .def_static("condensed", condensed_table<float>)
      .def_property_readonly("n_rows", [](const Table& table) { return table.view.rows(); })
      .def_static("sparse", sparse_table<double, std::int32_t>)
      .def_static("sparse", sparse_table<float, std::int32_t>)
      .def_static("sparse", sparse_table<double, std::int64_t>)
      .def_static("sparse", sparse_table<float, std::int64_t>);
}

}  // namespace limner::bindings
