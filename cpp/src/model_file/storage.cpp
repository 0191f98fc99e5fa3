#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "base/machine.hpp"
#include "base/message.hpp"
#include "limner/model_file.hpp"
#include "model_file/format.hpp"

namespace limner {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

void check_system_call(bool succeeded, const char* action, const fs::path& path) {
  if (!succeeded) throw fs::filesystem_error(action, path, {errno, std::generic_category()});
}

}  // namespace

void save_model(const ModelState& state, const fs::path& path) {
  constexpr const char* action = "cannot save the model";
  const std::string bytes = encode_model(state);
  // Following a link replaces the file that it names, not the link.
  const fs::path target = fs::weakly_canonical(path);
  const fs::file_status old = fs::status(target);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    errno = fs::is_directory(old) ? EISDIR : EINVAL;
    check_system_call(false, action, path);
  }
  const fs::path draft = target.parent_path() / message(".limner-", std::random_device()(), ".tmp");
  const File file(std::fopen(draft.c_str(), "wbxe"));
  check_system_call(file != nullptr, action, path);
  try {
    if (fs::exists(old)) fs::permissions(draft, old.permissions());
    check_system_call(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                          std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
                          std::rename(draft.c_str(), target.c_str()) == 0,
                      action, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

ModelState load_model(const fs::path& path) {
  constexpr const char* action = "cannot read the model";
  const File file(std::fopen(path.c_str(), "rbe"));
  // The size is the open file's, as a save may replace the path meanwhile.
  struct stat status{};
  check_system_call(file != nullptr && fstat(fileno(file.get()), &status) == 0, action, path);
  const auto size = static_cast<std::size_t>(status.st_size);
  std::string bytes;
  const auto read_up_to = [&](std::size_t end) {
    const std::size_t start = bytes.size();
    bytes.resize(end);
    bytes.resize(start + std::fread(bytes.data() + start, 1, end - start, file.get()));
    check_system_call(std::ferror(file.get()) == 0, action, path);
  };
  try {
    read_up_to(std::min(size, model_header_size));
    check_model_header(bytes, size);
    require_memory(2 * static_cast<double>(size), "loading the model", "free some memory");
    read_up_to(size);
    return decode_model(bytes);
  } catch (const ModelFileError& error) {
    fail<ModelFileError>(path.string(), ": ", error.what());
  }
}

}  // namespace limner
