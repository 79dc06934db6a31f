#include "runtime/session.hpp"

#include <optally/tracer.h>

#include <algorithm>

#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"
#include "runtime/apply_passes.hpp"
#include "runtime/cpu_ceilings.hpp"
#include "runtime/describe.hpp"
#include "runtime/executor/executor.hpp"
#include "runtime/load/load.hpp"
#include "runtime/load/npy.hpp"
#include "runtime/training_log.hpp"

namespace optally::runtime {
namespace {

/// The type in which most of the arithmetic is done, as --dtype names it.
std::string precision_name(const Graph& graph, bool tf32) {
  std::map<std::string, int64_t> flops{{tf32 ? "tf32" : "fp32", 1}};
  for (const Node& node : graph.nodes) {
    const ops::DType dtype = graph.values[node.outputs[0]].tensor.dtype;
    const char* const name = dtype == ops::DType::float16    ? "fp16"
                             : dtype == ops::DType::bfloat16 ? "bf16"
                             : tf32                          ? "tf32"
                                                             : "fp32";
    flops[name] += node.definition->flops(graph.operation(node));
  }
  return std::ranges::max_element(flops, {}, [](const auto& entry) { return entry.second; })->first;
}

void describe_ceilings(const std::string& processor) {
  const auto ceilings = cpu_ceilings(processor);
  if (!ceilings) return;
  set_property("ceiling.flops_per_second", std::to_string(ceilings->flops_per_second));
  set_property("ceiling.bytes_per_second", std::to_string(ceilings->bytes_per_second));
}

void describe_contention(const ops::cpu::Contention::Period& timed) {
  if (timed.is_disturbed()) set_property("disturbed_percent", std::to_string(100 * timed.waited / timed.elapsed));
}

void describe_run(const SessionOptions& options, const ops::Backend& backend, const Executor& executor) {
  const bool on_cpu = backend.is_host();
  set_property("backend", on_cpu ? "cpu" : "cuda");
  set_property("device", backend.device_name());
  set_property("graph", options.graph.filename());
  set_property("dtype", precision_name(executor.graph(), backend.uses_tf32()));
  if (!executor.graph().dims.empty()) set_property("dims", describe_dimensions(executor.graph().dims));
  if (options.optimize) set_property("optimized", "1");
  if (on_cpu) set_property("threads", std::to_string(ops::cpu::threads()));

  describe(executor, on_cpu);
}

}  // namespace

Session::Session(const SessionOptions& options) {
  if (options.threads > 0) ops::cpu::set_threads(options.threads);
  Graph graph;
  std::optional<ops::Tensor> target;
  {
    const Range phase(RangeName::phase("load"));
    {
      const Range work(RangeName("open device"));
      backend_ = ops::open_backend(options.device);
    }
    if (backend_->is_host()) {
      contention_ = std::make_unique<ops::cpu::Contention>();
      // This comes before the graph is loaded, since the first run on a machine needs a large buffer to measure them.
      const Range work(RangeName("find ceilings"));
      describe_ceilings(backend_->device_name());
    }
    const Range work(RangeName("read graph"));
    LoadOptions load{options.dims};
    for (const auto& [name, path] : options.input_files) load.given[name] = read_npy(path);
    if (options.training) {
      load.train = true;
      load.frozen = options.training->frozen;
      if (const auto given = load.given.extract(target_name)) target = given.mapped();
    }
    graph = load_graph(options.graph, load);
  }
  const Range phase(RangeName::phase("plan"));
  {
    const Range work(RangeName("prepare kernels"));
    apply_passes(graph, options, *backend_, target);
    executor_ = std::make_unique<Executor>(std::move(graph), *backend_);
    describe_run(options, *backend_, *executor_);
    if (options.training && options.keep_results) log_ = std::make_unique<TrainingLog>(*executor_);
  }
  if (!options.optimize || backend_->is_host()) return;
  // A replay opens no ranges on the host, so without GPU records no operator would have a row.
  if (optally_traces_gpu() != 0) {
    executor_->dry_run();
    executor_->capture_graph();
  } else {
    set_property("replay_skipped", "1");
  }
}

Session::~Session() = default;

void Session::run(int64_t warmup, int64_t iterations) {
  const RangeName iteration = RangeName::phase("iteration");
  for (const auto& [name, count] : {std::pair{"warm-up", warmup}, std::pair{"timed", iterations}}) {
    if (contention_) contention_->restart();
    const Range phase(RangeName::phase(name));
    for (int64_t i = 0; i < count; ++i) {
      if (contention_) contention_->adapt();
      const Range range(iteration);
      if (log_) {
        log_->step();
      } else {
        executor_->run();
      }
    }
  }
  if (contention_) describe_contention(contention_->period());
  if (log_) log_->finish();
}

const std::vector<Value>& Session::outputs() const { return log_ ? log_->results() : executor_->outputs(); }

float Session::loss() const { return executor_->outputs()[0].tensor.values<float>()[0]; }

}  // namespace optally::runtime
