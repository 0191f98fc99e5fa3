// One row at a time. pybind11's dispatch would cost more than the scoring, so these are plain
// CPython functions.

#include "limner/scorer.hpp"

#include <algorithm>
#include <cstring>

#include "common.hpp"

namespace limner::bindings {
namespace {

struct RowMethod {
  Scorer scorer;
  Output output;
  /// For a label, the result for each from -2 on; for a log density, the type of the result.
  py::object results;
};

template <class T>
bool copy_values(const py::array& array, std::vector<double>& row) {
  static const py::handle type = py::dtype::of<T>().release();
  if (!array.dtype().is(type) || (array.flags() & py::array::c_style) == 0) return false;
  const auto* bytes = static_cast<const char*>(array.data());
  for (std::size_t i = 0; i < row.size(); ++i) {
    T value{};
    std::memcpy(&value, bytes + i * sizeof value, sizeof value);
    row[i] = value;
  }
  return true;
}

/// Reads a vector, a matrix of one row, or a list of numbers. Gives its dimensions, or else 0.
int read_row(PyObject* given, const RowMethod& method, std::vector<double>& row) {
  static const auto* array_type = Py_TYPE(py::array().ptr());
  const auto width = static_cast<py::ssize_t>(method.scorer.columns());
  if (Py_TYPE(given) == array_type) {
    const auto array = py::reinterpret_borrow<py::array>(given);
    const py::ssize_t rank = array.ndim();
    if (rank < 1 || rank > 2 || array.shape()[rank - 1] != width || array.size() != width) return 0;
    row.resize(static_cast<std::size_t>(width));
    const bool keeps_floats = method.output == Output::coordinates;
    return copy_values<double>(array, row) || (!keeps_floats && copy_values<float>(array, row))
               ? static_cast<int>(rank)
               : 0;
  }
  if (!(PyList_CheckExact(given) || PyTuple_CheckExact(given)) || Py_SIZE(given) != width) return 0;
  row.resize(static_cast<std::size_t>(width));
  for (py::ssize_t i = 0; i < width; ++i) {
    PyObject* item = PySequence_Fast_GET_ITEM(given, i);
    if (!PyFloat_Check(item) && !PyLong_CheckExact(item)) return 0;
    row[static_cast<std::size_t>(i)] = PyFloat_AsDouble(item);
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  }
  return 1;
}

template <class Work>
auto run(const Scorer& scorer, const Work& work) {
  if (scorer.is_quick()) return work();
  const py::gil_scoped_release release;
  return work();
}

py::object score_row(const RowMethod& method, Span<const double> row, bool as_batch) {
  const Scorer& scorer = method.scorer;
  if (method.output == Output::label) {
    const Label label = run(scorer, [&] { return scorer.predict(row); });
    if (as_batch) return py::array_t<Label>(1, &label);
    const auto results = py::reinterpret_borrow<py::tuple>(method.results);
    return results[static_cast<std::size_t>(label) + 2];
  }
  if (method.output == Output::log_density) {
    const double score = run(scorer, [&] { return scorer.score_samples(row); });
    if (as_batch) return py::array_t<double>(1, &score);
    PyObject* result = PyObject_CallOneArg(method.results.ptr(), py::float_(score).ptr());
    if (result == nullptr) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(result);
  }
  const auto width = static_cast<py::ssize_t>(scorer.width(method.output));
  auto result =
      as_batch ? py::array_t<double>({py::ssize_t{1}, width}) : py::array_t<double>(width);
  run(scorer, [&, out = span_to_fill(result)] {
    method.output == Output::probabilities ? scorer.predict_proba(row, out)
                                           : scorer.transform(row, out);
  });
  return std::move(result);
}

/// Gives None for what it does not take, and for an error, which the general path then explains.
PyObject* call_row_method(PyObject* self, PyObject* given) noexcept {
  try {
    const auto& method = *static_cast<const RowMethod*>(PyCapsule_GetPointer(self, nullptr));
    thread_local std::vector<double> row;
    if (const int rank = read_row(given, method, row); rank > 0)
      return score_row(method, row, rank == 2).release().ptr();
  } catch (const std::exception&) {
    PyErr_Clear();
  }
  Py_RETURN_NONE;
}

}  // namespace

void bind_scorer(py::module_& module) {
  py::class_<Scorer>(module, "RowScorer")
      .def(py::init(
          [](const ModelState& state) { return run_released([&] { return Scorer(state); }); }))
      .def("method", [](const Scorer& scorer, std::uint8_t output, py::object results) {
        static PyMethodDef definition{"score_row", call_row_method, METH_O, nullptr};
        const py::capsule owner(
            new RowMethod{scorer, static_cast<Output>(output), std::move(results)},
            [](void* method) { delete static_cast<RowMethod*>(method); });
        return py::reinterpret_steal<py::object>(PyCFunction_New(&definition, owner.ptr()));
      });
}

}  // namespace limner::bindings
