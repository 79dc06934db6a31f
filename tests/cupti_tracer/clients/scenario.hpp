#pragma once

#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

/// A pushed NVTX range.
struct Range {
  explicit Range(const std::string& name) { nvtxRangePushA(name.c_str()); }
  Range(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

void repeat(int times, const auto& work) {
  for (int i = 0; i < times; ++i) work();
}

inline void ranges(const std::string& name, int count) {
  repeat(count, [&] { Range{name}; });
}

void on_threads(int count, auto work) {
  // NVTX's own first call races with other threads' calls, harmlessly but for ThreadSanitizer.
  nvtxInitialize(nullptr);
  std::vector<std::jthread> threads;
  repeat(count, [&] { threads.emplace_back(work); });
}

inline void sleep_ms(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

/// Ends the program with a failure unless `holds`.
inline void expect(bool holds) {
  if (!holds) std::abort();
}

using Scenarios = std::map<std::string, void (*)(const char*)>;

/// Runs the scenario that the first argument names, which gets the second.
inline int run_scenario(int argc, char** argv, const Scenarios& scenarios) {
  const auto scenario = argc > 1 ? scenarios.find(argv[1]) : scenarios.end();
  if (scenario == scenarios.end()) return 2;
  scenario->second(argv[2]);
  return 0;
}
