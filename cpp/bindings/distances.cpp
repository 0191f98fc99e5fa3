#include "limner/distances.hpp"

#include "common.hpp"

namespace limner::bindings {

void bind_distances(py::module_& module) {
  py::class_<Distance>(module, "Distance")
      .def(py::init([](std::string_view metric) { return Distance(metric_from_name(metric)); }))
      .def_property_readonly("metric",
                             [](const Distance& distance) { return metric_name(distance.metric); })
      .def_readwrite("nominal", &Distance::nominal);

  module.def("pairwise_distances",
             [](py::handle table, py::handle others, const Distance& distance) -> py::array {
               const TableView rows = view_of(table);
               const TableView columns = view_of(others);
               const auto fill = [&](auto out) {
                 pairwise_distances(rows, columns, distance, out);
               };
               const char* what = "the matrix of distances";
               if (rows.is_single_precision() && columns.is_single_precision())
                 return filled<float>({rows.rows(), columns.rows()}, fill, what);
               return filled<double>({rows.rows(), columns.rows()}, fill, what);
             });
  module.def("check_distance_rows", [](py::handle table) {
    run_released([view = view_of(table)] { check_distance_rows(view); });
  });
  module.def("condensed_distances", [](py::handle table, const Distance& distance) {
    const TableView view = view_of(table);
    const std::size_t pairs = view.rows() * (view.rows() - 1) / 2;
    require_memory(8 * static_cast<double>(pairs), "the condensed distances", "take fewer rows");
    py::array_t<double> distances(static_cast<py::ssize_t>(pairs));
    run_released([&, out = span_to_fill(distances)] { condensed_distances(view, distance, out); });
    return distances;
  });
}

}  // namespace limner::bindings
