#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace optally::tracer {

/// Values of Cupti::version().
inline constexpr uint32_t cupti_12_3 = 21;
inline constexpr uint32_t cupti_12_4 = 22;
inline constexpr uint32_t cupti_12_9 = 27;
inline constexpr uint32_t cupti_13_0 = 130000;
inline constexpr uint32_t cupti_13_0_update_1 = 130001;

/// Another tool has CUPTI, so no other copy of it is worth trying.
struct CuptiInUse : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A loaded libcupti. Its records' layouts, and which functions it has, depend on its version and not on our headers.
class Cupti {
 public:
  /// `handle` is from dlopen. Throws if the library lacks a function that we need.
  Cupti(void* handle, int driver_version) : handle_(handle), driver_version_(driver_version) {}

  std::string path() const;
  /// Some versions crash here without a real driver.
  uint32_t version() const;

  /// The ids of the runtime's or the driver's functions, with their names less suffixes such as `_v2_ptsz`. Functions
  /// are looked for by name, since the loaded library may know some that our headers do not.
  std::vector<std::pair<CUpti_CallbackId, std::string_view>> apis(CUpti_CallbackDomain domain) const;

  /// An error's name and number, with CUPTI's and the driver's versions.
  std::string describe(CUptiResult result) const;
  std::string describe_failure(CUptiResult result, const char* function) const;
  /// Throws unless `result`, which `function` gave, is success.
  void check(CUptiResult result, const char* function) const;

 private:
  void* find(const char* name, bool required) const;

  void* handle_;
  int driver_version_;

 public:
// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPTALLY_CUPTI(member, function, required) \
  decltype(&(function)) member = reinterpret_cast<decltype(&(function))>(find(#function, required))
  OPTALLY_CUPTI(get_version, cuptiGetVersion, true);
  OPTALLY_CUPTI(get_result_string, cuptiGetResultString, true);
  OPTALLY_CUPTI(get_timestamp, cuptiGetTimestamp, true);
  OPTALLY_CUPTI(get_callback_name, cuptiGetCallbackName, true);
  OPTALLY_CUPTI(get_graph_node_id, cuptiGetGraphNodeId, true);
  OPTALLY_CUPTI(subscribe, cuptiSubscribe, true);
  OPTALLY_CUPTI(unsubscribe, cuptiUnsubscribe, true);
  OPTALLY_CUPTI(enable_callback, cuptiEnableCallback, true);
  OPTALLY_CUPTI(set_thread_id_type, cuptiSetThreadIdType, true);
  OPTALLY_CUPTI(set_attribute, cuptiActivitySetAttribute, true);
  OPTALLY_CUPTI(register_callbacks, cuptiActivityRegisterCallbacks, true);
  OPTALLY_CUPTI(enable, cuptiActivityEnable, true);
  OPTALLY_CUPTI(enable_and_dump, cuptiActivityEnableAndDump, true);
  OPTALLY_CUPTI(disable, cuptiActivityDisable, true);
  OPTALLY_CUPTI(flush_all, cuptiActivityFlushAll, true);
  OPTALLY_CUPTI(get_next_record, cuptiActivityGetNextRecord, true);
  OPTALLY_CUPTI(get_dropped_records, cuptiActivityGetNumDroppedRecords, true);
#undef OPTALLY_CUPTI
  // NOLINTEND(bugprone-macro-parentheses)

  /// Null in early releases of CUDA 12, whose headers do not declare them either.
  using ApiFilter = CUptiResult (*)(CUpti_CallbackId, uint8_t);
  ApiFilter enable_runtime_api = reinterpret_cast<ApiFilter>(find("cuptiActivityEnableRuntimeApi", false));
  ApiFilter enable_driver_api = reinterpret_cast<ApiFilter>(find("cuptiActivityEnableDriverApi", false));
};

}  // namespace optally::tracer
