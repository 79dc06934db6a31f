// The scenarios of gpu_client.cpp that embed the tracer.

#include <dlfcn.h>

#include <atomic>

#include "optally/tracer.h"
#include "tests/cupti_tracer/clients/gpu_scenarios.hpp"

namespace {

using gpu::Kernel;

/// The tracer that OPTALLY_TEST_TRACER names. It is not linked, so that the other scenarios run without one.
struct Embedded {
  void* library = dlopen(std::getenv("OPTALLY_TEST_TRACER"), RTLD_NOW);
  decltype(&optally_init) init = reinterpret_cast<decltype(init)>(dlsym(library, "optally_init"));
  decltype(&optally_start) start = reinterpret_cast<decltype(start)>(dlsym(library, "optally_start"));
  decltype(&optally_stop) stop = reinterpret_cast<decltype(stop)>(dlsym(library, "optally_stop"));
  int (*close)() = reinterpret_cast<decltype(close)>(dlsym(library, "optally_python_close"));
  void (*allow_reopening)() = reinterpret_cast<void (*)()>(dlsym(library, "optally_python_allow_reopening"));
  decltype(&optally_describe) describe = reinterpret_cast<decltype(describe)>(dlsym(library, "optally_describe"));
  decltype(&optally_assign) assign = reinterpret_cast<decltype(assign)>(dlsym(library, "optally_assign"));
  decltype(&optally_set_property) set = reinterpret_cast<decltype(set)>(dlsym(library, "optally_set_property"));
  int (*traces_gpu)() = reinterpret_cast<decltype(traces_gpu)>(dlsym(library, "optally_traces_gpu"));
};

/// A function of the stand-in for CUPTI.
template <class Function>
Function* cupti(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(std::getenv("OPTALLY_CUPTI"), RTLD_NOW), name));
}

void cycles(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  const Range outer("opened before");
  const auto early = capture_layers();
  expect(tracer.init(path) == 0);
  const auto late = capture_layers();
  repeat(20, [&] {
    launches("off", Kernel::beta, 5);
    gpu::synchronize();
    expect(tracer.start() == 0);
    late();
    const Range around("early replay");
    early();
    expect(tracer.stop() == 0);
  });
}

/// The graph is captured during the first of three captures, and only the last is kept.
void reopen(const char* path) {
  const Embedded tracer;
  tracer.allow_reopening();
  gpu::initialize();
  expect(tracer.start() == 0);
  const auto graph = capture_layers();
  for (const char* next : {static_cast<const char*>(nullptr), path}) {
    launches("earlier", Kernel::beta, 5);
    expect(tracer.close() == 0);
    launches("between", Kernel::beta, 5);
    gpu::synchronize();
    expect(tracer.init(next) == 0 && tracer.start() == 0);
  }
  repeat(3, graph);
  expect(tracer.close() == 0);
}

void many_cycles(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0);
  repeat(1000, [&] {
    launches("off", Kernel::beta, 1);
    expect(tracer.start() == 0);
    launches("on", Kernel::alpha, 2);
    expect(tracer.stop() == 0);
  });
}

/// Prints whether the stand-in traces: before a start, and after each of two starts and stops.
void switches(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0);
  const auto is_tracing = cupti<bool()>("stand_in_is_tracing");
  std::puts(is_tracing() ? "on" : "off");
  for (const auto change : {tracer.start, tracer.stop, tracer.start, tracer.stop}) {
    gpu::launch(Kernel::alpha, 1000);
    expect(change() == 0);
    std::puts(is_tracing() ? "on" : "off");
  }
}

void stop_in_capture(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0 && tracer.start() == 0);
  const auto replay = gpu::capture([&] {
    launches("captured", Kernel::alpha, 2);
    expect(tracer.stop() == 0);
  });
  expect(tracer.start() == 0);
  replay();
  gpu::launch(Kernel::beta, 20'000);
  expect(tracer.stop() == 0);
}

/// A stop that cannot wait for a running kernel must force its buffer out, and CUPTI then still writes to that.
void stop_with_kernel_running(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0 && tracer.start() == 0);
  gpu::launch(Kernel::beta, 300'000);
  gpu::capture([&] { expect(tracer.stop() == 0); });
  repeat(2, [&] {
    expect(tracer.start() == 0);
    launches("later", Kernel::alpha, 100);
    expect(tracer.stop() == 0);
  });
}

/// Replays graphs of the first window in later ones, between plain launches that a wrong correlation id would hit.
void later_graph_launches(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  std::function<void()> replay;
  expect(tracer.init(path) == 0);
  for (int window = 1; window <= 3; ++window) {
    expect(tracer.start() == 0);
    if (window == 1) replay = capture_layers();
    repeat(window, [&] {
      launches("plain", Kernel::beta, 1);
      const Range around("replay " + std::to_string(window));
      replay();
    });
    expect(tracer.stop() == 0);
    replay();
    gpu::synchronize();
  }
}

/// Starts before CUDA does, as `optally run` does, and leaves the last records to the exit handler.
void start_before_cuda(const char* path) {
  const Embedded tracer;
  expect(tracer.init(path) == 0 && tracer.start() == 0);
  sleep_ms(50);
  gpu::initialize();
  launches("work", Kernel::alpha, 10);
  gpu::synchronize();
}

/// Prints how often the stand-in is flushed while nothing is recorded: before a start, and after a stop.
void idle(const char* path) {
  const Embedded tracer;
  const auto flushes = cupti<int()>("stand_in_flushes");
  expect(tracer.init(path) == 0);
  sleep_ms(50);
  std::printf("%d\n", flushes());
  gpu::initialize();
  expect(tracer.start() == 0);
  launches("work", Kernel::alpha, 10);
  expect(tracer.stop() == 0);
  const int at_stop = flushes();
  sleep_ms(600);
  std::printf("%d\n", flushes() - at_stop);
}

void print_whether_traced(const char* path) {
  const Embedded tracer;
  std::printf("%d\n", tracer.traces_gpu());
  expect(tracer.init(path) == 0 && tracer.start() == 0);
  gpu::initialize();
  launches("work", Kernel::alpha, 10);
  std::printf("%d\n", tracer.traces_gpu());
}

std::atomic<int> rivals_buffers_delivered = 0;

/// Does as torch.profiler does: it sets a clock that counts processor cycles and its own buffer callbacks, and does
/// not subscribe.
void take_over_cupti() {
  static constexpr size_t buffer_bytes = 1 << 20;
  using Clock = uint64_t();
  using Request = void(uint8_t**, size_t*, size_t*);
  using Complete = void(void*, uint32_t, uint8_t*, size_t, size_t);
  cupti<int(Clock*)>("cuptiActivityRegisterTimestampCallback")(
      []() -> uint64_t { return std::chrono::steady_clock::now().time_since_epoch().count() * 5 / 2; });
  cupti<int(Request*, Complete*)>("cuptiActivityRegisterCallbacks")(
      [](uint8_t** buffer, size_t* size, size_t* max_records) {
        *buffer = static_cast<uint8_t*>(std::calloc(buffer_bytes, 1));
        *size = buffer_bytes;
        *max_records = 0;
      },
      [](void*, uint32_t, uint8_t*, size_t size, size_t) { rivals_buffers_delivered += size == buffer_bytes; });
}

/// Prints how many of the other profiler's buffers were flushed for it, and whether its tracing is still on.
void takeover(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0 && tracer.start() == 0);
  launches("before", Kernel::alpha, 10);
  expect(tracer.stop() == 0 && tracer.start() == 0);
  take_over_cupti();
  repeat(80, [] {
    launches("after", Kernel::beta, 1);
    sleep_ms(10);
  });
  expect(tracer.stop() == 0);
  std::printf("%d %s\n", rivals_buffers_delivered.load(), cupti<bool()>("stand_in_is_tracing")() ? "on" : "off");
}

void start_after_takeover(const char* path) {
  take_over_cupti();
  start_before_cuda(path);
}

void churn(const char* path) {
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0);
  const Range outer("main");
  std::atomic<bool> done = false;
  const std::jthread workers([&] {
    on_threads(3, [&] {
      while (!done) {
        (Range("busy"), repeat(2, [] { gpu::launch(Kernel::alpha, 50); }));
        nvtxRangeEnd(nvtxRangeStartA("async"));
        gpu::synchronize();
      }
    });
  });
  repeat(500, [&] {
    expect(tracer.start() == 0);
    launches("own", Kernel::beta, 1);
    sleep_ms(1);
    expect(tracer.stop() == 0);
  });
  done = true;
}

/// Does as `optally run --optimize --train`: one step and its capture while planning, and only replays after that.
void executor(const char* path) {
  struct Step {
    const char* range;
    const char* node;
    const char* type;
    optally_pass pass;
    int microseconds;
  };
  const std::vector<Step> steps{{"Conv: conv + relu", "conv", "Conv", OPTALLY_PASS_FORWARD, 200},
                                {"Flatten: flat", "flat", "Flatten", OPTALLY_PASS_FORWARD, 0},
                                {"Gemm: fc", "fc", "Gemm", OPTALLY_PASS_FORWARD, 100},
                                {"GemmGradData: fc", "fc", "Gemm", OPTALLY_PASS_BACKWARD, 150},
                                {"ConvGradFilter: conv", "conv", "Conv", OPTALLY_PASS_BACKWARD, 400},
                                {"SGD: conv.W", "conv", "Conv", OPTALLY_PASS_UPDATE, 50}};
  const Embedded tracer;
  gpu::initialize();
  expect(tracer.init(path) == 0 && tracer.start() == 0);
  expect(tracer.set("backend", "cuda") == 0 && tracer.set("optimized", "1") == 0);
  for (const Step& step : steps) {
    const optally_operator facts{.type = "", .flops = int64_t{1'000'000} * step.microseconds, .bytes = 1024};
    expect(tracer.describe(step.range, &facts) == 0 && tracer.assign(step.node, step.type, step.range, step.pass) == 0);
  }
  expect(tracer.assign("relu", "Relu", steps[0].range, OPTALLY_PASS_FORWARD) == 0);
  const auto launch = [&] {
    (Range("upload x"), gpu::upload(4096));
    for (const Step& step : steps) {
      const Range around(step.range);
      if (step.microseconds > 0) gpu::launch(Kernel::alpha, step.microseconds);
    }
  };
  auto* const domain = nvtxDomainCreateA("optally");
  const auto phase = [&](const char* name, const std::function<void()>& work) {
    const nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                           .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                           .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                           .message = {.ascii = name}};
    nvtxDomainRangePushEx(domain, &attributes);
    work();
    nvtxDomainRangePop(domain);
  };
  std::function<void()> replay;
  phase("plan", [&] { launch(), gpu::synchronize(), replay = gpu::capture(launch); });
  const auto iteration = [&] { phase("iteration", [&] { replay(), gpu::synchronize(); }); };
  phase("warm-up", [&] { repeat(2, iteration); });
  phase("timed", [&] { repeat(5, iteration); });
  expect(tracer.stop() == 0);
}

}  // namespace

Scenarios embedding_scenarios() {
  return {{"cycles", cycles},
          {"reopen", reopen},
          {"many-cycles", many_cycles},
          {"switches", switches},
          {"stop-in-capture", stop_in_capture},
          {"stop-with-kernel-running", stop_with_kernel_running},
          {"later-graph-launches", later_graph_launches},
          {"start-before-cuda", start_before_cuda},
          {"idle", idle},
          {"print-whether-traced", print_whether_traced},
          {"takeover", takeover},
          {"start-after-takeover", start_after_takeover},
          {"churn", churn},
          {"executor", executor}};
}
