#include "runtime/onnxruntime/find_library.hpp"

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "ops/core/error.hpp"

namespace optally::runtime::ort {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<fs::path>;

Folders split_folders(const std::string& text, char separator) {
  Folders folders;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, separator);) {
    if (!part.empty()) folders.emplace_back(part);
  }
  return folders;
}

/// In a wheel the program is site-packages/optally/bin/optally, and in a conda environment PREFIX/bin/optally.
Folders beside_program() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  return {prefix.parent_path() / "onnxruntime" / "capi", prefix / "lib"};
}

Folders of_python() {
  // It imports no package, and leaves out the current folder, where a downloaded model may have brought anything.
  constexpr const char* command = R"(python3 -c '
import sys
for folder in filter(None, sys.path): print(folder + "/onnxruntime/capi")
print(sys.prefix + "/lib")' 2>/dev/null </dev/null)";
  std::FILE* const pipe = popen(command, "re");  // NOLINT(bugprone-command-processor): the command is a constant.
  if (pipe == nullptr) return {};
  std::string output;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) output += static_cast<char>(letter);
  pclose(pipe);
  return split_folders(output, '\n');
}

Folders of_variables() {
  const char* const library_path = std::getenv("LD_LIBRARY_PATH");
  Folders folders = split_folders(library_path != nullptr ? library_path : "", ':');
  if (const char* const conda = std::getenv("CONDA_PREFIX")) folders.insert(folders.begin(), fs::path(conda) / "lib");
  return folders;
}

}  // namespace

fs::path find_library() {
  if (const char* const chosen = std::getenv("OPTALLY_ONNXRUNTIME"); chosen != nullptr && *chosen != '\0')
    return chosen;
  // Each is asked only if those before it have nothing, since starting Python takes a moment.
  for (const auto list_folders : {beside_program, of_python, of_variables}) {
    for (const fs::path& folder : list_folders()) {
      std::error_code unreadable;
      for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
        if (entry.path().filename().string().starts_with("libonnxruntime.so")) return entry.path();
      }
    }
  }
  throw ops::DeviceError(
      "ONNX Runtime is not installed beside optally, or for the python3 on the path. Run `pip install onnxruntime`, or "
      "for a GPU `pip install onnxruntime-gpu`; or `conda install -c conda-forge onnxruntime`. To use another copy, "
      "set OPTALLY_ONNXRUNTIME to its libonnxruntime.so");
}

}  // namespace optally::runtime::ort
