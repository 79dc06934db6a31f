// Writes a made-up capture of any size, shaped like a network's: in each step, 200 operators each launch one kernel.
// usage: bench_make_capture FILE STEPS [PROCESSES [GPUS]]. Each process has a GPU of its own, or else sees GPUS and
// uses one. For each, it prints the numbers of events and kernels, and the kernels' total time.
#include <fmt/format.h>

#include <random>

#include "trace/capture/format.hpp"
#include "trace/output_file.hpp"

namespace {

using namespace optally::capture;
using optally::trace::Nanos;

constexpr uint32_t operators = 200;
constexpr uint32_t kernel_names = 60;
constexpr uint32_t tid = 1;
/// Fills most of a chunk of ranges.
constexpr uint64_t steps_per_block = 20;

class Maker {
 public:
  Maker(optally::trace::OutputFile& file, uint32_t rank, uint32_t gpus)
      : file_(file), pid_(rank + 1), device_(gpus > 0 ? rank % gpus : 0), random_(pid_) {
    add(ProcessBlock{.pid = pid_, .name = "made-up", .rank = rank});
    // A tick is a nanosecond.
    add(ClockBlock{0, 0});
    add(ClockBlock{1'000'000'000, 1'000'000'000});
    add(WindowBlock{});
    StringsBlock strings{{"cudaLaunchKernel_v7000"}};
    for (uint32_t index = 0; index < kernel_names; ++index) {
      strings.strings.push_back(fmt::format("_ZN2at6native29vectorized_elementwise_kernelILi{}EfEEviPT0_", index));
    }
    add(strings);
    for (uint32_t ordinal = 0; ordinal < std::max(gpus, 1U); ++ordinal) {
      DeviceBlock device{};
      device.ordinal = ordinal;
      device.uuid = std::to_string(gpus > 0 ? ordinal : pid_);
      add(device);
    }
  }

  void add_steps(uint64_t steps) {
    std::vector<uint32_t> words(2 * chunk_words);
    uint32_t* out = words.data();
    const ChunkHeader header{.ticks = static_cast<uint64_t>(now_),
                             .tid = tid,
                             .sequence = chunks_,
                             .restates = chunks_ == 0 ? Restates::after_gap : Restates::no};
    if (chunks_++ == 0) {
      for (uint32_t op = 0; op < operators; ++op)
        out = put_definition(out, op, "", fmt::format("Op{}: node{}", op % 12, op));
      out = put_definition(out, operators, "", "step");
    }
    const auto event = [&](Op op, Nanos later) {
      now_ += later;
      out = put_event(out, op, later);
    };
    CallsBlock calls;
    RecordsBlock records;
    for (uint64_t step = 0; step < steps; ++step) {
      event(Op::push, 100);
      *out++ = operators;
      for (uint32_t op = 0; op < operators; ++op) {
        event(Op::push, 500);
        *out++ = op;
        launch(op, calls, records);
        event(Op::pop, calls.calls.back().end + 300 - now_);
      }
      event(Op::pop, 100);
    }
    add(BlockType::ranges,
        std::string(bytes_of(header)).append(reinterpret_cast<char*>(words.data()), 4 * (out - words.data())));
    records.finish();
    add(records);
    calls.finish();
    add(calls);
  }

  void finish(uint64_t steps) {
    add(WindowBlock{WindowBlock::Change::settled, static_cast<uint64_t>(now_)});
    // A range is one event, as are a call and a kernel.
    fmt::print("{} {} {}\n", steps + 3 * kernels_, kernels_, gpu_total_);
  }

 private:
  void launch(uint32_t op, CallsBlock& calls, RecordsBlock& records) {
    const Nanos end = now_ + 2500 + static_cast<Nanos>(random_() % 2000);
    const auto duration = static_cast<Nanos>(1000 + 20 * op + random_() % 1000);
    gpu_free_ = std::max(gpu_free_, end) + 500 + duration;
    gpu_total_ += duration;
    calls.calls.push_back({now_ + 200, end, ++kernels_, tid, 1});
    records.records.push_back({{.start = gpu_free_ - duration,
                                .end = gpu_free_,
                                .correlation = kernels_,
                                .name = 2 + op % kernel_names,
                                .device = device_,
                                .context = 1,
                                .stream = 7,
                                .grid = {16 * op + 1, 1, 1},
                                .block = {128, 1, 1},
                                .registers = 32}});
  }

  void add(BlockType type, const std::string& payload) {
    file_.write(std::string(bytes_of(header_for(type, pid_, payload))) + payload);
  }

  template <class Block>
  void add(Block block) {
    add(Block::type, encode(block));
  }

  optally::trace::OutputFile& file_;
  uint32_t pid_;
  uint32_t device_;
  std::minstd_rand random_;
  uint32_t chunks_ = 0;
  uint64_t kernels_ = 0;
  Nanos now_ = 1000;
  Nanos gpu_free_ = 0;
  Nanos gpu_total_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 5) throw std::invalid_argument("usage: bench_make_capture FILE STEPS [PROCESSES [GPUS]]");
  const uint64_t steps = std::stoull(argv[2]);
  const uint64_t processes = argc > 3 ? std::stoull(argv[3]) : 1;
  const uint32_t gpus = argc > 4 ? std::stoul(argv[4]) : 0;
  optally::trace::OutputFile file(argv[1], true);
  file.write(bytes_of(FileHeader{}));
  for (uint32_t rank = 0; rank < processes; ++rank) {
    Maker maker(file, rank, gpus);
    for (uint64_t done = 0; done < steps; done += steps_per_block)
      maker.add_steps(std::min(steps_per_block, steps - done));
    maker.finish(steps);
  }
  file.commit();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
