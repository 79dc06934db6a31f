#include "cupti_tracer/cupti/search.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <vector>

#include "cupti_tracer/cupti/driver.hpp"
#include "cupti_tracer/injection.hpp"

namespace optally::tracer {
namespace {

namespace fs = std::filesystem;

struct Release {
  int major;
  const char* soname;
  /// Its folder in site-packages.
  const char* wheel;
};

/// Newest first, so that the driver's own major version comes before older ones.
constexpr std::array releases{Release{13, "libcupti.so.13", "nvidia/cu13/lib"},
                              Release{12, "libcupti.so.12", "nvidia/cuda_cupti/lib"}};

struct Candidate {
  std::string path;
  int major = 0;
};

void* loaded_copy(const Release& release) { return dlopen(release.soname, RTLD_LAZY | RTLD_NOLOAD); }

bool is_too_new(int major, int driver_version) { return driver_version != 0 && major > driver_version / 1000; }

std::vector<std::string> loaded_modules() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* found) {
        if (module->dlpi_name != nullptr)
          static_cast<std::vector<std::string>*>(found)->emplace_back(module->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// The site-packages that a module is in, or nothing.
std::string package_folder_of(const std::string& module) {
  constexpr std::string_view packages = "-packages/";
  const size_t at = module.find(packages);
  return at != module.npos ? module.substr(0, at + packages.size()) : "";
}

std::string own_module() {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(&own_module), &library) != 0 ? library.dli_fname : "";
}

/// The wheels of the program's Python, which a later `import torch` loads whatever else is there; then the copies that
/// were installed with the CUDA libraries that the program has loaded.
std::vector<Candidate> programs_own_copies() {
  const std::vector<std::string> modules = loaded_modules();
  const std::string own = own_module();
  std::set<fs::path> package_folders;
  for (const std::string& module : modules) {
    if (const std::string folder = package_folder_of(module); !folder.empty() && module != own) {
      package_folders.emplace(folder);
    }
  }
  std::vector<Candidate> copies;
  for (const Release& release : releases) {
    for (const fs::path& folder : package_folders)
      copies.push_back({folder / release.wheel / release.soname, release.major});
  }
  for (const Release& release : releases) {
    for (const fs::path module : modules) {
      const auto is_module = [&](const char* library) {
        return module.filename().string().starts_with(library + std::to_string(release.major));
      };
      if (std::ranges::none_of(std::array{"libcudart.so.", "libcublasLt.so.", "libnvrtc.so."}, is_module)) continue;
      // Conda; a toolkit's lib64; a toolkit's targets folder.
      for (const char* folder : {"", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64"})
        copies.push_back({module.parent_path() / folder / release.soname, release.major});
    }
  }
  return copies;
}

/// The program's own copies, then the wheels beside ours, and then those on the loader's path and in the usual
/// toolkits.
std::vector<Candidate> installed_copies() {
  std::vector<Candidate> copies = programs_own_copies();
  const std::string beside_ours = package_folder_of(own_module());
  for (const Release& release : releases) {
    if (!beside_ours.empty()) copies.push_back({fs::path(beside_ours) / release.wheel / release.soname, release.major});
    copies.push_back({release.soname, release.major});
    for (const char* toolkit : {static_cast<const char*>(std::getenv("CUDA_HOME")), "/usr/local/cuda", "/opt/cuda"}) {
      if (toolkit == nullptr) continue;
      for (const char* folder : {"lib64", "extras/CUPTI/lib64"})
        copies.push_back({fs::path(toolkit) / folder / release.soname, release.major});
    }
  }
  return copies;
}

/// Tries copies, and gathers why they did not start.
class Attempts {
 public:
  Attempts(int driver_version, const std::function<void(const Cupti&)>& start)
      : driver_version_(driver_version), start_(start) {}

  bool try_installed(const Candidate& copy) {
    if (is_too_new(copy.major, driver_version_)) {
      std::error_code ignored;
      if (fs::exists(copy.path, ignored)) add_too_new(copy.major);
      return false;
    }
    void* const handle = dlopen(copy.path.c_str(), RTLD_LAZY);
    return handle != nullptr && try_loaded(handle);
  }

  bool try_loaded(void* handle) {
    if (!tried_.insert(handle).second) return false;
    // By its soname, since even cuptiGetVersion can crash in a CUPTI that cannot start.
    for (const Release& release : releases) {
      if (!is_too_new(release.major, driver_version_) || loaded_copy(release) != handle) continue;
      add_too_new(release.major);
      return false;
    }
    try {
      start_(Cupti(handle, driver_version_));
      return true;
    } catch (const CuptiInUse&) {
      throw;
    } catch (const std::runtime_error& error) {
      add_reason(error.what());
      return false;
    }
  }

  void add_reason(const std::string& reason) {
    if (reasons_.find(reason) == std::string::npos) reasons_ += (reasons_.empty() ? "" : "; ") + reason;
  }

  const std::string& reasons() const { return reasons_; }

 private:
  void add_too_new(int major) {
    add_reason("CUPTI " + std::to_string(major) + " is newer than the driver, which is for " +
               cuda_release(driver_version_));
  }

  const int driver_version_;
  const std::function<void(const Cupti&)>& start_;
  std::set<void*> tried_;
  std::string reasons_;
};

}  // namespace

void start_first_working_cupti(int driver_version, const std::function<void(const Cupti&)>& start) {
  Attempts attempts(driver_version, start);
  for (const Release& release : releases) {
    if (void* const handle = loaded_copy(release); handle != nullptr && attempts.try_loaded(handle)) return;
  }

  // A user who names a copy is not given another.
  if (const char* const path = std::getenv(cupti_variable); path != nullptr && *path != '\0') {
    void* const handle = dlopen(path, RTLD_LAZY);
    if (handle == nullptr) {
      attempts.add_reason(std::string(cupti_variable) + " names a library that does not load: " + dlerror());
    } else if (attempts.try_loaded(handle)) {
      return;
    }
    throw std::runtime_error(attempts.reasons());
  }

  for (const Candidate& copy : installed_copies()) {
    if (attempts.try_installed(copy)) return;
  }
  attempts.add_reason(std::string("no libcupti 12 or 13 that suits the driver was found; install the CUDA Toolkit or "
                                  "the nvidia-cuda-cupti wheel, and set ") +
                      cupti_variable + " to the library if it is somewhere unusual");
  throw std::runtime_error(attempts.reasons());
}

}  // namespace optally::tracer
