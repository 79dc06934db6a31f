// The buffers here are made by hand and walked by the real libcupti, which needs no driver for that.

#include "cupti_tracer/cupti/record_writer.hpp"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <dlfcn.h>

#include <cstring>

#include "tests/support/capture_events.hpp"
#include "tests/support/scratch.hpp"

using namespace optally;

namespace {

class Recording {
 public:
  Recording() {
    // Calling it keeps the library among those that this program loads, where cupti_ finds its functions.
    cuptiGetTimestamp(&now);
    file_.append(capture::ProcessBlock{.pid = 1});
    file_.append(capture::WindowBlock{});
  }

  /// Appends a record at the size that the library steps over, which depends on its version.
  template <class Record>
  void add(const Record& record) {
    constexpr size_t room = 1024;
    auto* const at = reinterpret_cast<uint8_t*>(buffer_.data()) + used_;
    std::memcpy(at, &record, sizeof record);
    for (size_t size = sizeof record; size < room; size += 8) {
      const CUpti_Activity probe{CUPTI_ACTIVITY_KIND_RUNTIME};
      std::memcpy(at + size, &probe, sizeof probe);
      auto* next = reinterpret_cast<CUpti_Activity*>(at);
      const bool lands =
          cuptiActivityGetNextRecord(at, room, &next) == CUPTI_SUCCESS && static_cast<void*>(next) == at + size;
      std::memset(at + size, 0, sizeof probe);
      if (!lands) continue;
      used_ += size;
      return;
    }
    FAIL("the library does not know this record");
  }

  void add_call(CUpti_CallbackId id, uint32_t correlation, CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_RUNTIME) {
    now += 5000;
    add(CUpti_ActivityAPI{kind, id, now, now + 3000, 1, 77, correlation, 0});
  }

  CUpti_ActivityKernel9 kernel(uint32_t correlation) const {
    return {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            .registersPerThread = 168,
            .start = now + 9000,
            .end = now + 21345,
            .deviceId = 1,
            .contextId = 2,
            .streamId = 7,
            .gridX = 3136,
            .gridY = 2,
            .gridZ = 1,
            .blockX = 256,
            .blockY = 1,
            .blockZ = 1,
            .staticSharedMemory = 1024,
            .dynamicSharedMemory = 98304,
            .correlationId = correlation,
            .name = "_Z6kernelPf"};
  }

  /// Ends the current buffer without delivering it.
  std::vector<uint8_t> hold_back() {
    const auto* const bytes = reinterpret_cast<uint8_t*>(buffer_.data());
    std::vector<uint8_t> held(bytes, bytes + std::exchange(used_, 0));
    std::ranges::fill(buffer_, 0);
    return held;
  }

  void deliver(std::vector<uint8_t> buffer) {
    if (!buffer.empty()) writer_.write(buffer, began_);
  }

  void deliver() { deliver(hold_back()); }

  tracer::RecordWriter& writer() { return writer_; }

  test::CaptureEvents read() {
    deliver();
    return test::CaptureEvents(file_.path());
  }

  size_t file_size() const { return std::filesystem::file_size(file_.path()); }

  uint64_t now = 0;

 private:
  tracer::CaptureFile file_;
  const bool created_ = file_.open("", {});
  const int64_t began_ = tracer::nanos();
  tracer::Cupti cupti_{RTLD_DEFAULT, 0};
  tracer::CuptiClock clock_{cupti_};
  tracer::RecordWriter writer_{cupti_, clock_, file_};
  std::vector<uint64_t> buffer_ = std::vector<uint64_t>(1 << 16);
  size_t used_ = 0;
};

constexpr auto launch = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;

}  // namespace

TEST_CASE("kernels, copies and memsets keep their fields and find their calls") {
  Recording recording;
  recording.add(recording.kernel(10));
  recording.deliver();
  recording.add(CUpti_ActivityDevice5{.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                                      .globalMemoryBandwidth = 3'352'320'000,
                                      .numMultiprocessors = 132,
                                      .id = 1,
                                      .name = "Made-up",
                                      .isCudaVisible = 1});
  recording.add(CUpti_ActivityDevice5{.kind = CUPTI_ACTIVITY_KIND_DEVICE, .id = 1, .name = "Hidden"});
  recording.add_call(launch, 10);
  recording.add_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 10, CUPTI_ACTIVITY_KIND_DRIVER);
  recording.add_call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, 11, CUPTI_ACTIVITY_KIND_DRIVER);
  const uint64_t now = recording.now;
  recording.add(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                      .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                                      .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                      .bytes = uint64_t{5} << 32,
                                      .start = now,
                                      .end = now + 70,
                                      .deviceId = 1,
                                      .correlationId = 11});
  recording.add(CUpti_ActivityMemcpyPtoP4{.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                          .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                          .bytes = 8,
                                          .start = now,
                                          .end = now + 5,
                                          .deviceId = 1,
                                          .correlationId = 11});
  recording.add(
      CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 64, .deviceId = 1, .correlationId = 12});

  const test::CaptureEvents events = recording.read();
  REQUIRE(events.calls.size() == 2);
  CHECK(events.name(events.calls[0].name) == "cudaLaunchKernel_v7000");
  CHECK(events.name(events.calls[1].name) == "cuMemcpyHtoD_v2");
  CHECK(events.calls[1].api == trace::Api::driver);
  CHECK(events.calls[1].end - events.calls[1].start == 3000);
  CHECK(events.catalog().threads.at(0).tid == 77);

  REQUIRE(events.records.size() == 4);
  const auto& [kernel_call, kernel] = events.records[0];
  CHECK(kernel_call == 0);
  CHECK(events.name(kernel.name) == "_Z6kernelPf");
  CHECK(kernel.end - kernel.start == 12345);
  CHECK(kernel.grid == std::array<uint32_t, 3>{3136, 2, 1});
  CHECK(std::tuple(kernel.registers, kernel.dynamic_shared_bytes, kernel.stream) == std::tuple(168, 98304U, 7U));
  CHECK(events.catalog().devices.at(kernel.device).name == "Made-up");
  CHECK(events.catalog().devices.at(kernel.device).memory_bytes_per_second == 3'352'320'000'000);
  const auto& [copy_call, copy] = events.records[1];
  CHECK(copy_call == 1);
  CHECK(copy.bytes == uint64_t{5} << 32);
  CHECK(std::tuple(copy.copy, copy.source) == std::tuple(trace::CopyKind::h_to_d, trace::MemoryKind::pinned));
  CHECK(events.records[2].second.copy == trace::CopyKind::p_to_p);
  CHECK(events.records[3].first == -1);
  CHECK_FALSE(events.records[3].second.timed);
}

TEST_CASE("a driver call inside a runtime call is no second call, in either order and across buffers") {
  Recording recording;
  const auto add_nested = [&](uint32_t id) {
    recording.add_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, id, CUPTI_ACTIVITY_KIND_DRIVER);
  };
  add_nested(1);
  recording.add_call(launch, 1);
  recording.add_call(launch, 2);
  recording.deliver();
  add_nested(2);
  const test::CaptureEvents events = recording.read();
  REQUIRE(events.calls.size() == 2);
  for (const trace::Call& call : events.calls) CHECK(call.api == trace::Api::runtime);
}

TEST_CASE("a driver call inside a runtime call is no second call when its buffer arrives first") {
  Recording recording;
  recording.add_call(launch, 1);
  recording.add(recording.kernel(2));
  recording.add_call(launch, 2);
  std::vector<uint8_t> earlier = recording.hold_back();
  recording.add_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 2, CUPTI_ACTIVITY_KIND_DRIVER);
  recording.add_call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, 3, CUPTI_ACTIVITY_KIND_DRIVER);
  recording.deliver();
  recording.deliver(std::move(earlier));

  const test::CaptureEvents events = recording.read();
  std::vector<std::string> names;
  names.reserve(events.calls.size());
  for (const trace::Call& call : events.calls) names.push_back(events.name(call.name));
  CHECK(names == std::vector<std::string>{"cudaLaunchKernel_v7000", "cudaLaunchKernel_v7000", "cuMemcpyHtoD_v2"});
  REQUIRE(events.records.size() == 1);
  CHECK(events.records[0].first == 1);
}

TEST_CASE("kernels that are launched once calls are no longer traced are dropped, and earlier ones kept") {
  Recording recording;
  recording.writer().begin_dropping_work_without_calls();
  recording.add(recording.kernel(1));
  recording.deliver();
  recording.add_call(launch, 1);
  recording.add(recording.kernel(2));
  recording.add(recording.kernel(0));
  recording.deliver();
  recording.writer().end_dropping_work_without_calls();

  const test::CaptureEvents events = recording.read();
  REQUIRE(events.records.size() == 1);
  CHECK(events.records[0].first == 0);
}

TEST_CASE("correlation ids stay distinct when they wrap") {
  Recording recording;
  for (const uint32_t id : {5U, 0x60000000U, 0xc0000000U, 5U}) {
    recording.add_call(launch, id);
    recording.add(recording.kernel(id));
    recording.deliver();
  }
  const test::CaptureEvents events = recording.read();
  REQUIRE(events.records.size() == 4);
  for (int i = 0; i < 4; ++i) CHECK(events.records[i].first == i);
}

TEST_CASE("a launch with its kernel takes at most 48 bytes, and one without is counted") {
  Recording recording;
  constexpr size_t launches = 1000;
  for (uint32_t id = 1; id <= launches; ++id) {
    recording.add_call(launch, id);
    if (id % 500 != 0) recording.add(recording.kernel(id));
  }
  CHECK(recording.read().catalog().losses.launches_without_record == 2);
  CHECK(recording.file_size() <= 48 * launches);
}
