#include "python/native/recording.hpp"

#include <dlfcn.h>
#include <nanobind/stl/filesystem.h>
#include <nvtx3/nvToolsExt.h>
#include <optally/tracer.hpp>

#include "cupti_tracer/python_api.h"
#include "report/walker/name_resolver.hpp"
#include "trace/graph_replay.hpp"

namespace optally::python {
namespace {

namespace nb = nanobind;

/// It goes through NVTX, so that any tool that the program runs under sees it.
class NvtxRange {
 public:
  explicit NvtxRange(nb::str name) : name_(std::move(name)), text_(name_.c_str()) {
    if (text_ == nullptr) throw nb::python_error();
  }

  const nb::str& name() const { return name_; }
  void push() const { nvtxRangePushA(text_); }

 private:
  nb::str name_;
  const char* text_;
};

/// A start/end range, since step() may be called inside one of the program's ranges.
nvtxRangeId_t begin_step() {
  static const nvtxDomainHandle_t domain = nvtxDomainCreateA(std::string(trace::run_domain).c_str());
  static const std::string name(report::iteration_range);
  nvtxEventAttributes_t attributes{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name.c_str();
  return nvtxDomainRangeStartEx(domain, &attributes);
}

std::filesystem::path tracer_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&optally_start), &library);
  return std::filesystem::canonical(library.dli_fname);
}

constexpr const char* range_doc = R"(An NVTX range, as a `with` block or as a decorator.

    with optally.range("forward"): ...

`optally.profile`, `optally record` and Nsight Systems all see it. One named `Type: name` is an operator.)";

}  // namespace

void bind_recording(nb::module_& module) {
  optally_python_allow_reopening();
  nb::class_<NvtxRange>(module, "range", range_doc)
      .def(nb::init<nb::str>(), nb::arg("name"))
      .def("__reduce__",
           [](const NvtxRange& range) { return nb::make_tuple(nb::type<NvtxRange>(), nb::make_tuple(range.name())); })
      .def("__enter__", &NvtxRange::push)
      .def(
          "__exit__", [](const NvtxRange&, nb::handle, nb::handle, nb::handle) { nvtxRangePop(); }, nb::arg().none(),
          nb::arg().none(), nb::arg().none())
      .def("__call__", [](nb::handle range, nb::handle function) {
        return nb::module_::import_("optally._decorator").attr("decorate")(range, function);
      });

  const nb::call_guard<nb::gil_scoped_release> without_gil;
  module.def("open_capture", [] { init(); }, without_gil);
  module.def("start", [] { detail::check(optally_start()); }, without_gil);
  module.def("stop", [] { detail::check(optally_stop()); }, without_gil);
  module.def("close_capture", [] { detail::check(optally_python_close()); }, without_gil);
  module.def("capture_path", optally_capture_path, without_gil);
  module.def("set_property", [](const char* key, const char* value) { set_property(key, value); });
  module.def("begin_step", begin_step);
  module.def("end_step", [](nvtxRangeId_t step) { nvtxRangeEnd(step); });
  module.def("tracer_path", tracer_path);
}

}  // namespace optally::python
