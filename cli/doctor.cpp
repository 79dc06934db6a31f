#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/cupti_trial.hpp"
#include "cli/launch.hpp"
#include "ops/devices.hpp"

namespace optally::cli {
namespace {

void show(std::string_view part, bool found, std::string_view text) {
  fmt::print("{:<15}{:<9}{}\n", part, found ? "found" : "missing", text);
}

int doctor() {
  const CuptiTrial cupti = try_cupti_in_child();
  const ops::CudaStatus cuda = ops::cuda_status();
  const bool has_driver = !cuda.driver.empty();
  const bool has_gpu = !cuda.gpus.empty();
  const bool has_back_end = !cuda.libraries.empty();

  show("Tracer", true, tracer_path().string());
  show("Driver", has_driver,
       has_driver ? "runs CUDA up to " + cuda.driver
                  : "install NVIDIA's driver for CUDA 12 or later; start a container with --gpus all");
  for (size_t number = 0; number < cuda.gpus.size(); ++number)
    show(fmt::format("GPU {}", number), true, cuda.gpus[number]);
  if (!has_gpu) show("GPU", false, cuda.gpu_problem);
  const bool has_cupti = cupti.found;
  show("CUPTI", has_cupti, cupti.text);
  show("cuDNN, cuBLAS", has_back_end,
       has_back_end ? fmt::to_string(fmt::join(cuda.libraries, ", ")) : cuda.module_problem);

  fmt::print("\nrecord traces {}. run uses {}. report and export need none of this.\n",
             has_gpu && has_cupti ? "GPU work and NVTX ranges" : "only NVTX ranges",
             !has_gpu       ? "the CPU"
             : has_back_end ? "the GPU"
                            : "only the CPU, with --device cpu");
  return has_gpu && !(has_cupti && has_back_end) ? status::device_failure : status::success;
}

}  // namespace

Action declare_doctor(CLI::App& app) {
  app.description("Say what was found of the driver, GPU, CUPTI and cuDNN, and how to get what is missing");
  app.footer("Examples:\n  optally doctor\n  OPTALLY_CUPTI=/opt/cupti/libcupti.so.13 optally doctor");
  return doctor;
}

}  // namespace optally::cli
