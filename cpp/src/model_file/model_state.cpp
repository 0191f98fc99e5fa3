#include "limner/model_state.hpp"

#include "base/message.hpp"

namespace limner {

const std::string& ModelState::text(const std::string& name) const {
  const auto found = metadata.find(name);
  if (found == metadata.end()) fail<ModelFileError>("the model lacks its '", name, "'");
  return found->second;
}

const NamedArray& ModelState::array(const std::string& name, std::size_t rank) const {
  const auto found = arrays.find(name);
  if (found == arrays.end()) fail<ModelFileError>("the model lacks its array '", name, "'");
  if (found->second.shape.size() != rank) {
    fail<ModelFileError>("the model's array '", name, "' has ", found->second.shape.size(),
                         " dimensions, not ", rank);
  }
  return found->second;
}

Matrix ModelState::matrix(const std::string& name) const {
  const std::vector<std::size_t>& shape = array(name, 2).shape;
  return {shape[0], shape[1], values<double>(name, 2)};
}

void ModelState::set_matrix(const std::string& name, const Matrix& matrix) {
  arrays[name] = {{matrix.rows(), matrix.columns()}, matrix.values()};
}

ModelState ModelState::part(const std::string& prefix) const {
  ModelState part;
  const auto take = [&](const auto& from, auto& to) {
    for (const auto& [name, value] : from) {
      if (name.rfind(prefix, 0) == 0) to[name.substr(prefix.size())] = value;
    }
  };
  take(metadata, part.metadata);
  take(arrays, part.arrays);
  return part;
}

void ModelState::set_part(const std::string& prefix, const ModelState& part) {
  for (const auto& [name, value] : part.metadata) metadata[prefix + name] = value;
  for (const auto& [name, value] : part.arrays) arrays[prefix + name] = value;
}

}  // namespace limner
