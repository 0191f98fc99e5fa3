#include <cstdlib>
#include <string_view>

#include "base/message.hpp"
#include "kernels/mixture_kernels.hpp"
#include "kernels/network_kernels.hpp"
#include "limner/config.hpp"

namespace limner {
namespace kernels {

extern const Table baseline;
extern const Table avx2;
extern const Table avx512;

namespace {

const Table& choose() {
  const char* setting = std::getenv("LIMNER_SIMD");
  const std::string_view limit = setting == nullptr || *setting == '\0' ? "avx512" : setting;
  if (limit != "baseline" && limit != "avx2" && limit != "avx512") {
    fail("LIMNER_SIMD must be baseline, avx2 or avx512, not '", limit, "'");
  }
#ifdef LIMNER_HAS_AVX_KERNELS
  if (limit == "baseline" || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return baseline;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return limit == "avx512" && has_avx512 ? avx512 : avx2;
#else
  return baseline;
#endif
}

}  // namespace

const Table& active() {
  static const Table& table = choose();
  return table;
}

const MixtureTable& for_mixtures() { return *active().mixture; }

const NetworkTable& for_networks() { return *active().network; }

}  // namespace kernels

const char* instruction_set() { return kernels::active().name; }

}  // namespace limner
