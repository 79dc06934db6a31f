#include "runtime/session.hpp"

#include <optally/tracer.h>

#include <algorithm>
#include <utility>

#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"
#include "runtime/checks/loss_scale.hpp"
#include "runtime/cpu_ceilings.hpp"
#include "runtime/describe.hpp"
#include "runtime/load/load.hpp"
#include "runtime/plan.hpp"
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
  if (timed.is_disturbed()) set_property("disturbed_percent", std::to_string(timed.waited_percent()));
}

void describe_run(const SessionOptions& options, const ops::Backend& backend, const Executor& executor) {
  const bool on_cpu = backend.is_host();
  set_property("backend", on_cpu ? "cpu" : "cuda");
  set_property("device", backend.device_name());
  set_property("graph", options.graph.filename());
  set_property("dtype", precision_name(executor.graph(), backend.uses_tf32()));
  if (!executor.graph().dims.empty()) set_property("dims", describe_dimensions(executor.graph().dims));
  if (options.optimize) set_property("optimized", "1");
  if (options.keep_nan) set_property("keeps_nan", "1");
  if (options.training && loss_scale_of(executor.graph()) != 1) {
    set_property("loss_scale", fmt::format("{}", static_cast<double>(loss_scale_of(executor.graph()))));
  }
  if (on_cpu) set_property("threads", std::to_string(ops::cpu::threads()));

  describe(executor, on_cpu);
}

}  // namespace

Session::Session(const SessionOptions& options) {
  if (options.threads > 0) ops::cpu::set_threads(options.threads);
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
    plan_ = std::make_unique<Plan>(options, *backend_);
  }
  const Range phase(RangeName::phase("plan"));
  plan_->prepare();
  Executor& executor = plan_->executor();
  describe_run(plan_->options(), *backend_, executor);
  start_log();
  if (log_) logged_ = log_->results();
  if (!options.optimize || backend_->is_host()) return;
  // A replay opens no ranges on the host, so without GPU records no operator would have a row.
  if (optally_traces_gpu() != 0) {
    executor.dry_run();
    executor.capture_graph();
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
      step();
    }
  }
  if (contention_) describe_contention(contention_->period());
  finish_log();
}

void Session::start_log() {
  const SessionOptions& options = plan_->options();
  if (options.training && options.keep_results) log_ = std::make_unique<TrainingLog>(plan_->executor());
}

void Session::step() {
  if (log_) {
    log_->step();
  } else {
    plan_->executor().run();
  }
  if (!plan_->options().training) return;
  const bool is_finite = std::isfinite(plan_->executor().outputs()[0].tensor.values<float>()[0]);
  if (steps_++ == finite_steps_ && is_finite) ++finite_steps_;
}

void Session::finish_log() {
  if (!log_) return;
  log_->finish();
  for (size_t i = 0; i < logged_.size(); ++i) logged_[i].tensor = log_->results()[i].tensor;
  log_.reset();
}

const std::vector<Value>& Session::outputs() const { return logged_.empty() ? plan_->executor().outputs() : logged_; }

std::string Session::diagnose_training() {
  if (plan_->has_trained_finitely()) return plan_->describe_bad_weight();
  if (!plan_->options().keep_nan) {
    // The quick kernels may have hidden the NaN from the loss, so the losses and weights that are saved come from
    // these.
    plan_->keep_nan();
    start_log();
    finite_steps_ = 0;
    for (const int64_t steps = std::exchange(steps_, 0); steps_ < steps;) step();
    finish_log();
  }
  return plan_->describe_divergence(finite_steps_);
}

std::string Session::diagnose() {
  std::string problem = plan_->options().training ? diagnose_training() : plan_->describe_bad_output();
  if (!problem.empty()) set_property("not_finite", problem);
  return problem;
}

}  // namespace optally::runtime
