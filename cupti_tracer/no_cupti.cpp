// Takes the place of cupti/ in a build without CUDA.

#include <stdexcept>

#include "cupti_tracer/gpu_tracer.hpp"

namespace optally::tracer {

namespace {
constexpr const char* reason = "optally was built without CUDA";
}

std::unique_ptr<GpuTracer> attach_gpu_tracer(CaptureFile&, GpuListener&, bool) { throw std::runtime_error(reason); }

std::string try_cupti(const std::function<void(const std::string&)>&) { throw std::runtime_error(reason); }

}  // namespace optally::tracer
