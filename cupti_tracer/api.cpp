// The library's entry points, apart from NVTX's.

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "cupti_tracer/process.hpp"
#include "cupti_tracer/python_api.h"
#include "optally/tracer.h"
#include "trace/c_status.hpp"

namespace optally::tracer {
namespace {

/// The NVTX tool that this process had before we were loaded, if it is not us.
std::string* other_nvtx_tool = nullptr;

/// Truncates a name as the event log does, so that operator facts match a range with a very long name.
std::string name_of(const char* text) {
  return std::string(std::string_view(text != nullptr ? text : "").substr(0, max_name_bytes));
}

std::optional<int64_t> known(int64_t value) { return value < 0 ? std::nullopt : std::optional(value); }

std::vector<trace::TensorFacts> facts_of(const optally_tensor* tensors, size_t count) {
  if (tensors == nullptr && count != 0) throw std::invalid_argument("an operator's tensors are counted but null");
  std::vector<trace::TensorFacts> all;
  for (const optally_tensor& tensor : std::span(tensors, count)) {
    if (tensor.shape == nullptr && tensor.rank != 0) throw std::invalid_argument("a tensor has a rank but no shape");
    if (static_cast<unsigned>(tensor.storage) > OPTALLY_STORAGE_VIEW) {
      throw std::invalid_argument("a tensor's storage is not an optally_storage");
    }
    all.push_back({.dtype = tensor.dtype != nullptr ? tensor.dtype : "",
                   .shape = {tensor.shape, tensor.shape + tensor.rank},
                   .strides = {tensor.strides, tensor.strides + (tensor.strides != nullptr ? tensor.rank : 0)},
                   .bytes = known(tensor.bytes),
                   .storage = static_cast<trace::Storage>(tensor.storage),
                   .alive_until = name_of(tensor.alive_until)});
  }
  return all;
}

// A module that finds no tool at its first NVTX call never looks again, so this cannot wait for optally_init.
[[gnu::constructor]] void become_nvtx_tool() {
  guarded([] {
    Dl_info library{};
    if (dladdr(reinterpret_cast<void*>(&become_nvtx_tool), &library) == 0) return;
    const char* const tool = std::getenv(nvtx_injection_variable);
    std::error_code ignored;
    // A parent that embeds another copy of us passes its setting on, and only `optally record` means it.
    const bool is_inherited =
        tool != nullptr && std::getenv(run_folder_variable) == nullptr &&
        std::filesystem::path(tool).filename() == std::filesystem::path(library.dli_fname).filename();
    if (tool == nullptr || *tool == '\0' || is_inherited) {
      setenv(nvtx_injection_variable, std::filesystem::absolute(library.dli_fname).c_str(), 1);
    } else if (!std::filesystem::equivalent(tool, library.dli_fname, ignored)) {
      other_nvtx_tool = new std::string(std::filesystem::path(tool).filename());
    }
  });
}

void report_other_nvtx_tool() {
  static std::once_flag once;
  if (other_nvtx_tool == nullptr) return;
  std::call_once(once, [] {
    session().announce("", capture::LossBlock{.note = "NVTX ranges were not recorded: they go to " + *other_nvtx_tool +
                                                      ", which " + nvtx_injection_variable + " names."});
  });
}

}  // namespace
}  // namespace optally::tracer

using namespace optally::tracer;
using optally::trace::required;
using optally::trace::status_of;

/// Called by the CUDA driver as it initialises, if CUDA_INJECTION64_PATH names this library.
extern "C" OPTALLY_API int InitializeInjection() {
  guarded([] { session().driver_starting(); });
  return 1;
}

int optally_init(const char* path) {
  return status_of([=] {
    if (path != nullptr && *path == '\0') throw std::invalid_argument("the capture's path is empty");
    report_other_nvtx_tool();
    session().init(path);
  });
}

int optally_start() {
  return optally_init(nullptr) != 0 ? -1 : status_of([] { session().start(); });
}

int optally_stop() {
  return status_of([] { session().stop(); });
}

void optally_python_allow_reopening() { Session::allows_reopening = true; }

int optally_python_close() {
  return status_of([] { session().close(); });
}

int optally_traces_gpu() {
  return guarded(false, [] { return session().traces_gpu(); }) ? 1 : 0;
}

const char* optally_capture_path() {
  return guarded(static_cast<const char*>(nullptr), [] { return session().capture_path(); });
}

void optally_range_push(const char* name) {
  with_thread_log(IfLost::count, [=](ThreadLog& log) { log.push(nullptr, name != nullptr ? name : ""); });
}

void optally_range_pop() {
  with_thread_log(IfLost::ignore, [](ThreadLog& log) { log.pop(nullptr); });
}

int optally_describe(const char* range_name, const optally_operator* facts) {
  return status_of([=] {
    const std::string range = name_of(required(range_name, "the range's name"));
    if (facts == nullptr) throw std::invalid_argument("the operator's facts are null");
    session().announce(range, optally::capture::OperatorBlock{
                                  range,
                                  {.type = required(facts->type, "the operator's type"),
                                   .flops = known(facts->flops),
                                   .bytes = known(facts->bytes),
                                   .workspace_bytes = known(facts->workspace_bytes),
                                   .inputs = facts_of(facts->inputs, facts->input_count),
                                   .outputs = facts_of(facts->outputs, facts->output_count),
                                   .live_bytes = facts->live_bytes > 0 ? known(facts->live_bytes) : std::nullopt}});
  });
}

int optally_assign(const char* node_name, const char* node_type, const char* range_name, optally_pass pass) {
  return status_of([=] {
    const optally::capture::AssignmentBlock block{
        {name_of(node_name), name_of(node_type), name_of(range_name), static_cast<optally::trace::Pass>(pass)}};
    if (static_cast<unsigned>(pass) > OPTALLY_PASS_UPDATE)
      throw std::invalid_argument("the pass is not an optally_pass");
    if (block.node.empty() != block.node_type.empty()) throw std::invalid_argument("a node needs a name and a type");
    if (block.node.empty() && block.range.empty()) throw std::invalid_argument("neither a node nor a range is named");
    // Blocks announced before the capture opens are written in key order. Keys of equal length sort in call order.
    static constinit std::atomic<uint64_t> key = 1'000'000'000'000'000'000;
    session().announce(std::to_string(key++), block);
  });
}

int optally_set_property(const char* key, const char* value) {
  return status_of([=] {
    const std::string name = required(key, "the key");
    session().announce(name, optally::capture::PropertyBlock{name, required(value, "the value")});
  });
}

const char* optally_last_error() { return optally::trace::last_error.data(); }
