# optally_fuzzer(NAME LIBRARY...) adds fuzz_NAME from NAME.cpp, for `./dev fuzz NAME`. Its first inputs are the files in
# seeds/NAME, and NAME.dict may list words for it to try. Other builds leave it out, and only lint it.
function(optally_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_library(fuzz_traces STATIC EXCLUDE_FROM_ALL traces.cpp)
target_link_libraries(fuzz_traces PUBLIC optally_export optally_import optally_report_print)

find_package(simdjson REQUIRED)
optally_fuzzer(capture fuzz_traces)
optally_fuzzer(graph_json optally_runtime)
optally_fuzzer(npy optally_runtime)
optally_fuzzer(sqlite fuzz_traces SQLite3::SQLite3)
optally_fuzzer(trace_json fuzz_traces nlohmann_json::nlohmann_json simdjson::simdjson)
optally_fuzzer(xplane fuzz_traces)
