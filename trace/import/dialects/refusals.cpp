// Formats that optally recognises and does not read.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "trace/import/importer.hpp"

namespace optally::trace {

namespace {

/// What a format is, and what to do instead.
struct RefusedFormat {
  bool (*match)(TraceFile& file);
  std::string_view message;
};

bool starts_with_any(const TraceFile& file, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return file.head().starts_with(start); });
}

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool is_json_with(const TraceFile& file, std::initializer_list<std::string_view> parts) {
  return file.is_json() && has_any_of(file.head(), parts);
}

/// A Chrome trace may have any key among its arguments.
bool is_other_json_with(const TraceFile& file, std::initializer_list<std::string_view> parts) {
  return is_json_with(file, parts) && !has_any_of(file.head(), {R"("ph")", R"("traceEvents")", R"("schemaVersion")"});
}

/// Tools print their own messages before a table.
bool is_text_with(const TraceFile& file, std::initializer_list<std::string_view> parts) {
  return !file.is_json() && file.head().find('\0') == std::string_view::npos && has_any_of(file.head(), parts);
}

bool is_archive(TraceFile& file) {
  constexpr size_t tar_magic_offset = 257;
  return starts_with_any(file, {"PK\x03\x04", "7z\xBC\xAF", "Rar!"}) ||
         (!file.is_json() && file.head().size() > tar_magic_offset &&
          file.head().substr(tar_magic_offset).starts_with("ustar"));
}

bool is_utf16(TraceFile& file) {
  using namespace std::string_view_literals;
  return starts_with_any(file, {"\xFF\xFE", "\xFE\xFF", "{\0"sv, "[\0"sv, "\0{"sv, "\0["sv});
}

bool is_rocprof(TraceFile& file) {
  if (const Database* database = file.database()) return database->has("rocpd_metadata") || database->has("rocpd_op");
  // Its first version writes a Chrome trace, whose kernels would pass for ranges on the host.
  return is_json_with(file, {R"("rocprofiler-sdk-tool")", R"("BeginNs")", R"("CPU HIP API")", R"("CPU HSA API")"}) ||
         is_text_with(file, {"TotalDurationNs", "BeginNs", "Start_Timestamp"});
}

/// The first that matches is taken.
constexpr auto refused_formats = std::to_array<RefusedFormat>({
    {[](TraceFile& file) { return file.head().starts_with("version https://git-lfs"); },
     "this is a Git LFS pointer, and not the file that it stands for. Fetch that with git lfs pull"},
    {is_archive, "this is an archive, such as zip or tar. Unpack it, and give optally the traces or their folder"},
    {[](TraceFile& file) { return starts_with_any(file, {"\x28\xB5\x2F\xFD"}); },
     "this is compressed with zstd, and optally reads only gzip. Unpack it with unzstd"},
    {[](TraceFile& file) { return starts_with_any(file, {"\3757zXZ"}); },
     "this is compressed with xz, and optally reads only gzip. Unpack it with unxz"},
    {[](TraceFile& file) { return starts_with_any(file, {"BZh"}); },
     "this is compressed with bzip2, and optally reads only gzip. Unpack it with bunzip2"},
    {[](TraceFile& file) { return starts_with_any(file, {"\x1F\x8B"}); },
     "this was gzipped twice. Unpack it once with gunzip"},
    {is_utf16, "this is UTF-16 text, as PowerShell writes. Convert it with iconv -f UTF-16 -t UTF-8"},
    {[](TraceFile& file) { return is_other_json_with(file, {R"("averageMs")", R"("startEnqMs")", R"("Layers")"}); },
     "this is an export of TensorRT's trtexec, which has totals and no timeline. Run trtexec under optally record or "
     "nsys profile"},
    {[](TraceFile& file) {
       return file.path().extension().string().starts_with(".hatchet") ||
              (is_other_json_with(file, {R"("frame")"}) && is_json_with(file, {R"("metrics")", R"("children")"}));
     },
     "this is a profile of Triton's Proton, which has totals and no timeline. Read it with proton-viewer, or run the "
     "program under optally record or PyTorch's profiler"},
    {is_rocprof,
     "this is output of AMD's rocprof, which optally does not read. On ROCm, use PyTorch's or JAX's profiler"},
    {[](TraceFile& file) {
       return file.path().extension() == ".ncu-rep" || starts_with_any(file, {std::string_view("NVR\0", 4)}) ||
              is_text_with(file, {"==PROF==", R"("ID","Process ID")"});
     },
     "this is a report of Nsight Compute, which has counters for single kernels and no timeline. Read it with ncu "
     "--import, or run the program under optally record or nsys profile"},
    {[](TraceFile& file) { return is_text_with(file, {"Total Time (ns)", "Start (ns),Duration (ns)"}); },
     "this is a CSV or text summary from nsys stats. Give optally the .nsys-rep or .sqlite file that it was made from"},
    {[](TraceFile& file) { return is_text_with(file, {"== Profiling result:", R"m("Time(%)")m"}); },
     "this is a CSV or text summary from nvprof. Give optally the profile that nvprof -o FILE writes"},
    {[](TraceFile& file) { return !file.is_json() && has_any_of(file.path().filename().string(), {".csv", ".tsv"}); },
     "this is a CSV table, and optally needs a timeline. Give it the trace that the table was made from"},
    {[](TraceFile& file) { return is_text_with(file, {"<!DOCTYPE html", "<!doctype html", "<html"}); },
     "this is a web page. If it shows a trace, download the raw file"},
    {[](TraceFile& file) { return has_any_of(file.path().extension().string(), {"pftrace", "perfetto-trace"}); },
     "this is a trace in Perfetto's protobuf format. Convert it with Perfetto's traceconv json"},
    {[](TraceFile& file) { return file.path().extension() == ".onnx"; },
     "this is an ONNX model, and not a trace. Profile it with optally run"},
});

const RefusedFormat* refused_format_of(TraceFile& file) {
  const auto* found =
      std::ranges::find_if(refused_formats, [&](const RefusedFormat& format) { return format.match(file); });
  return found != refused_formats.end() ? found : nullptr;
}

}  // namespace

const Importer named_format_refusal{
    .match = [](TraceFile& file) { return refused_format_of(file) != nullptr ? Match::if_named : Match::no; },
    .load = [](TraceFile& file) -> std::unique_ptr<Source> {
      throw std::runtime_error(std::string(refused_format_of(file)->message));
    },
};

const Importer other_database_refusal{
    .match = [](TraceFile& file) { return file.database() != nullptr ? Match::yes : Match::no; },
    .load = [](TraceFile&) -> std::unique_ptr<Source> {
      throw std::runtime_error("this SQLite database is neither an Nsight Systems export nor an nvprof profile");
    },
};

}  // namespace optally::trace
