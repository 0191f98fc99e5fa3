#include "limner/hierarchy.hpp"

#include "common.hpp"

namespace limner::bindings {

void bind_hierarchy(py::module_& module) {
  py::class_<Dendrogram>(module, "Dendrogram")
      .def(py::init([](const Array<double>& matrix) { return Dendrogram(matrix_of(matrix)); }))
      .def_property_readonly("n_leaves", &Dendrogram::leaves)
      .def("matrix", [](const Dendrogram& tree) { return array_from(tree.matrix()); })
      .def("cut", [](const Dendrogram& tree,
                     std::size_t clusters) { return array_from(tree.cut(clusters)); })
      .def("cut_below",
           [](const Dendrogram& tree, double height) { return array_from(tree.cut_below(height)); })
      .def("coefficient", &Dendrogram::coefficient);

  module.def("agglomerate", [](py::handle table, std::string_view linkage, const Distance& distance,
                               const OptionalWeights& weights, py::handle progress) {
    return run_released(
        [&, view = view_of(table)] {
          return agglomerate(view, linkage_from_name(linkage), distance, weights_of(weights));
        },
        progress);
  });
  module.def("divide", [](py::handle table, const Distance& distance, py::handle progress) {
    return run_released([&, view = view_of(table)] { return divide(view, distance); }, progress);
  });
  module.def("cophenetic_correlation",
             [](const Dendrogram& tree, py::handle table, const Distance& distance) {
               return run_released([&, view = view_of(table)] {
                 return cophenetic_correlation(tree, view, distance);
               });
             });
}

}  // namespace limner::bindings
