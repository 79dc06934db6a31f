#include "ops/devices.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>

#include <filesystem>

#include "ops/backend/cuda_module.hpp"
#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"

namespace optally::ops {
namespace {

namespace fs = std::filesystem;

/// From cuda.h, which a build without CUDA lacks.
constexpr int cuda_error_stub_library = 34;
constexpr int cuda_error_no_device = 100;
constexpr int compute_capability_major = 75;
constexpr int compute_capability_minor = 76;

template <class... Arguments>
int call(void* driver, const char* function, Arguments... arguments) {
  void* const address = dlsym(driver, function);
  return address == nullptr ? cuda_error_stub_library : reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
}

bool has_gpu_device_file() {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/dev", ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("nvidia") && std::isdigit(static_cast<unsigned char>(name[6])) != 0) return true;
  }
  return false;
}

/// NVIDIA installs libcuda.so.1 as a link to a file such as libcuda.so.580.65.06.
std::string release_of(void* driver) {
  link_map* module = nullptr;
  if (dlinfo(driver, RTLD_DI_LINKMAP, static_cast<void*>(&module)) != 0) return "";
  std::error_code ignored;
  const std::string file = fs::canonical(module->l_name, ignored).filename();
  constexpr std::string_view prefix = "libcuda.so.";
  return file.starts_with(prefix) && !file.starts_with("libcuda.so.1") ? file.substr(prefix.size()) : "";
}

struct Gpus {
  CudaStatus status;
  bool present = false;  ///< Even if none can be used.
};

/// Asks the driver itself, so that a GPU is noticed even where the module or its libraries are missing.
Gpus find_gpus() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) {
    return {{.gpu_problem = fmt::format("no NVIDIA driver was found ({})", dlerror())}, has_gpu_device_file()};
  }
  CudaStatus status{.driver_release = release_of(driver)};
  if (int version = 0; call(driver, "cuDriverGetVersion", &version) == 0) {
    status.driver = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }
  int count = 0;
  int error = call(driver, "cuInit", 0U);
  if (error == 0) error = call(driver, "cuDeviceGetCount", &count);
  if (error == cuda_error_no_device || (error == 0 && count == 0)) {
    status.gpu_problem = "the NVIDIA driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all";
    return {status, false};
  }
  if (error != 0) {
    const char* reason = nullptr;
    call(driver, "cuGetErrorString", error, &reason);
    status.gpu_problem = fmt::format("the NVIDIA driver does not start: {} (error {})",
                                     reason != nullptr ? reason : "libcuda.so.1 gives no reason", error);
    // Clusters and containers install the driver's library on machines that have no GPU.
    return {status, has_gpu_device_file()};
  }
  for (int number = 0; number < count; ++number) {
    int device = 0;
    char name[256] = "";
    call(driver, "cuDeviceGet", &device, number);
    call(driver, "cuDeviceGetName", static_cast<char*>(name), static_cast<int>(sizeof name), device);
    int major = 0;
    int minor = 0;
    call(driver, "cuDeviceGetAttribute", &major, compute_capability_major, device);
    call(driver, "cuDeviceGetAttribute", &minor, compute_capability_minor, device);
    status.gpus.push_back(fmt::format("{}, compute capability {}.{}", name, major, minor));
  }
  return {status, true};
}

const cuda::Module& load_module() {
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / "liboptally_cuda.so";
  if (!fs::exists(path)) {
    throw DeviceError(fmt::format("{} is missing; build optally with OPTALLY_CUDA=on", path.string()));
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  const void* const module = library == nullptr ? nullptr : dlsym(library, cuda::module_symbol);
  if (module == nullptr) {
    throw DeviceError(fmt::format(
        "the CUDA back end does not load ({}); put the folders with cuDNN 9 and cuBLAS on LD_LIBRARY_PATH, or if pip "
        "installed optally, install it with the extra cu12 or cu13, to match that library's version",
        dlerror()));
  }
  return *static_cast<const cuda::Module*>(module);
}

}  // namespace

bool with_chosen_gpu(const DeviceChoice& choice, const std::function<void(const std::string&)>& open) {
  if (choice.kind == DeviceChoice::Kind::cpu) return false;
  const auto [status, present] = find_gpus();
  if (choice.kind == DeviceChoice::Kind::automatic && !present) return false;
  try {
    if (status.gpus.empty()) throw DeviceError(status.gpu_problem);
    if (choice.gpu >= std::ssize(status.gpus)) {
      throw DeviceError(fmt::format("the highest GPU number is {}", status.gpus.size() - 1));
    }
    const std::string& description = status.gpus[choice.gpu];
    open(description.substr(0, description.rfind(',')));
    return true;
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("cannot use cuda:{}: {}; --device cpu runs on the CPU", choice.gpu, error.what()));
  }
}

std::unique_ptr<Backend> open_backend(const DeviceChoice& choice) {
  std::unique_ptr<Backend> gpu;
  with_chosen_gpu(choice, [&](const std::string&) { gpu = load_module().open(choice.gpu, choice.options); });
  return gpu ? std::move(gpu) : cpu::open(choice.options);
}

std::string CudaStatus::versions() const {
  std::vector parts{fmt::format("driver {}for CUDA {}", driver_release.empty() ? "" : driver_release + " ", driver)};
  parts.insert(parts.end(), libraries.begin(), libraries.end());
  return fmt::to_string(fmt::join(parts, ", "));
}

CudaStatus cuda_status() {
  CudaStatus status = find_gpus().status;
  try {
    status.libraries = load_module().libraries();
  } catch (const DeviceError& error) {
    status.module_problem = error.what();
  }
  return status;
}

}  // namespace optally::ops
