// optally._native. python/optally/_native.pyi has its types, and the package around it is what users call.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/native/recording.hpp"
#include "python/native/results.hpp"
#include "report/print/print.hpp"
#include "report/request/inputs.hpp"
#include "report/text/safe_text.hpp"

namespace optally::python {
namespace {

namespace nb = nanobind;

/// A path converts from `str` even if it is not UTF-8, as a std::string would not.
using Paths = std::vector<std::filesystem::path>;

std::vector<std::string> strings_of(const Paths& paths) { return {paths.begin(), paths.end()}; }

void translate_error(const std::exception_ptr& thrown, void* python_class) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    PyErr_SetString(static_cast<PyObject*>(python_class), report::printable_lines(error.what()).c_str());
  }
}

void bind_traces(nb::module_& module) {
  nb::class_<Traces>(module, "Traces")
      .def_static("of_paths",
                  [](const Paths& paths, bool hold_runs, const Paths& graph_captures) {
                    Traces traces;
                    run_job([&](Job& job) {
                      traces = Traces::of_paths(strings_of(paths), hold_runs, strings_of(graph_captures), job);
                    });
                    return traces;
                  })
      .def_static("of_descriptor",
                  [](int descriptor, const std::string& name, const Paths& graph_captures) {
                    Traces traces;
                    run_job([&](Job& job) {
                      traces = Traces::of_descriptor(descriptor, name, strings_of(graph_captures), job);
                    });
                    return traces;
                  })
      .def("save_capture", [](const Traces& traces, const std::filesystem::path& path,
                              bool replace) { run_job([&](Job&) { traces.save_capture(path, replace); }); })
      .def("fingerprint",
           [](const Traces& traces) {
             std::string fingerprint;
             run_job([&](Job& job) { fingerprint = traces.fingerprint(job); });
             return fingerprint;
           })
      .def("count", &Traces::count);

  // The traces that a path names, with a folder's ranks that cannot be read.
  module.def("list_traces", [](const std::filesystem::path& path) {
    std::vector<std::string> files;
    report::FolderRanks ranks;
    run_job([&](Job& job) {
      files = report::list_traces(strings_of({path}), "", report::Folders::hold_runs, std::bind_front(&Job::warn, &job),
                                  &ranks);
    });
    return Paths(files.begin(), files.end());
  });
}

template <class Result>
void bind_result(nb::class_<Result>& binding) {
  binding.def("table", &Result::table);
  binding.def("render", [](const Result& result, const Arguments& arguments, size_t width) {
    const std::string text = result.render(arguments, width);
    return nb::bytes(text.data(), text.size());
  });
}

void bind_results(nb::module_& module) {
  nb::class_<TableReader>(module, "TableReader")
      .def("schema", schema_capsule)
      .def("stream", stream_capsule)
      .def("descriptions", [](const TableReader& table) {
        nb::dict descriptions;
        for (const report::Column& column : table.columns) descriptions[nb::cast(column.key)] = column.description;
        return descriptions;
      });

  nb::class_<Analysis> analysis(module, "Analysis");
  analysis.def(nb::init<Traces, const Arguments&>()).def("part", &Analysis::part);
  analysis.def("export", [](const Analysis& self, const std::filesystem::path& path, bool replace) {
    self.export_json(path, replace);
  });
  bind_result(analysis);

  nb::class_<Difference> difference(module, "Difference");
  difference.def(nb::init<const std::vector<Traces>&, const std::vector<Traces>&, const Arguments&,
                          const std::optional<std::string>&, bool>(),
                 nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  bind_result(difference);

  module.def("check", [](const Arguments& arguments) { report::check(parse(arguments)); });
  module.def("diff_table_names", report::diff::table_names);
  module.def("table_names", report::table_names);
  // Those that the command's JSON has, and those of events.
  module.def("usual_table_names", [] {
    std::vector<std::string_view> names;
    for (const report::TableKind& kind : report::table_kinds()) {
      if (kind.use != report::TableUse::on_request) names.push_back(kind.name);
    }
    return names;
  });
}

}  // namespace
}  // namespace optally::python

NB_MODULE(_native, module) {
  using namespace optally::python;
  // Users' objects may well outlive the module.
  nanobind::set_leak_warnings(false);
  nanobind::object error = nanobind::module_::import_("optally._messages").attr("Error");
  nanobind::register_exception_translator(translate_error, error.release().ptr());
  module.attr("version") = OPTALLY_VERSION;
  bind_traces(module);
  bind_results(module);
  bind_recording(module);
}
