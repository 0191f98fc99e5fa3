#include "limner/cluster_quality.hpp"

#include "common.hpp"

namespace limner::bindings {

void bind_cluster_quality(py::module_& module) {
  module.def("silhouettes", [](py::handle table, const Array<Label>& labels,
                               const Distance& distance, py::handle progress) {
    return array_from(run_released(
        [&, view = view_of(table)] { return silhouettes(view, span_of(labels), distance); },
        progress));
  });
  module.def("sum_of_squares",
             [](py::handle table, const Array<Label>& labels, std::string_view metric) {
               return run_released([&, view = view_of(table)] {
                 return sum_of_squares(view, span_of(labels), metric_from_name(metric));
               });
             });
}

}  // namespace limner::bindings
