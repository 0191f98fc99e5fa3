#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "limner/model_file.hpp"

namespace limner::testing {

/// A file of each model, as Python saved it.
inline std::vector<ModelState> saved_models() {
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(LIMNER_SAVED),
                                              {});
  std::vector<ModelState> states;
  for (const std::filesystem::path& path : paths) {
    if (path.extension() == ".limner") states.push_back(load_model(path));
  }
  return states;
}

}  // namespace limner::testing
