#include "limner/centre_model.hpp"
#include "limner/model_file.hpp"
#include "model_file/checksum.hpp"
#include "support.hpp"

namespace limner::testing {
namespace {

ModelState sample_state() {
  ModelState state = CentreModel(random_table(3, 2), Metric::cosine).state();
  state.arrays["names"] = {{2}, std::vector<std::string>{"", "é"}};
  state.arrays["none"] = {{0, 4}, std::vector<float>{}};
  state.arrays["one"] = {{}, std::vector<std::int64_t>{-7}};
  return state;
}

}  // namespace

TEST_CASE("the checksum has its published check value") { CHECK(crc32("123456789") == 0xCBF43926); }

TEST_CASE("a model survives saving and loading") {
  const TemporaryFolder folder;
  save_model(sample_state(), folder.path / "model");
  const ModelState loaded = load_model(folder.path / "model");
  CHECK(encode_model(loaded) == encode_model(sample_state()));
  CHECK(loaded.values<std::string>("names")[1] == "é");
  CHECK(CentreModel(loaded).centres().values() == random_table(3, 2).values());
  CHECK_THROWS_AS(save_model(loaded, folder.path / "absent" / "model"),
                  std::filesystem::filesystem_error);
}

}  // namespace limner::testing
