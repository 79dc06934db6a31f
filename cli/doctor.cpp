#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include "cli/command.hpp"
#include "cli/cupti_trial.hpp"
#include "cli/launch.hpp"
#include "cli/self_test.hpp"
#include "ops/devices.hpp"

namespace optally::cli {
namespace {

void show(std::string_view part, bool found, std::string_view text) {
  fmt::print("{:<15}{:<9}{}\n", part, found ? "found" : "missing", text);
}

void show_system() {
  utsname system{};
  uname(&system);
  fmt::print("optally {} on {} {} {}\n", OPTALLY_VERSION, system.sysname, system.release, system.machine);
}

int finish_with_self_test(bool has_gpu) {
  const bool passed = has_gpu && self_test();
  show_check("Self-test", passed,
             passed    ? "optally runs and traces work on GPU 0"
             : has_gpu ? "see above"
                       : "it needs a GPU");
  return passed ? status::success : status::device_failure;
}

int doctor(bool with_self_test) {
  if (with_self_test) show_system();
  const CuptiTrial cupti = try_cupti_in_child();
  const ops::CudaStatus cuda = ops::cuda_status();
  const bool has_driver = !cuda.driver.empty();
  const bool has_gpu = !cuda.gpus.empty();
  const bool has_back_end = !cuda.libraries.empty();

  show("Tracer", true, tracer_path().string());
  show("Driver", has_driver,
       has_driver
           ? (cuda.driver_release.empty() ? "" : cuda.driver_release + ", which ") + "runs CUDA up to " + cuda.driver
           : "install NVIDIA's driver for CUDA 12 or later; start a container with --gpus all");
  for (size_t number = 0; number < cuda.gpus.size(); ++number)
    show(fmt::format("GPU {}", number), true, cuda.gpus[number]);
  if (!has_gpu) show("GPU", false, cuda.gpu_problem);
  const bool has_cupti = cupti.found;
  show("CUPTI", has_cupti, cupti.text);
  show("cuDNN, cuBLAS", has_back_end,
       has_back_end ? fmt::to_string(fmt::join(cuda.libraries, ", ")) : cuda.module_problem);
  if (with_self_test) return finish_with_self_test(has_gpu);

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
  app.footer(
      "Examples:\n  optally doctor\n  optally doctor --self-test\n  OPTALLY_CUPTI=/opt/cupti/libcupti.so.13 optally "
      "doctor");
  const auto* const test = app.add_flag("--self-test", "Also run and trace known GPU work, and check the results");
  const auto* const work = app.add_flag(self_test_work_option)->group("");
  return [=] { return work->count() > 0 ? do_known_work() : doctor(test->count() > 0); };
}

}  // namespace optally::cli
