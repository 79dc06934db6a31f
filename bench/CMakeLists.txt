add_custom_target(benchmarks)

# optally_benchmark(NAME SOURCES ... LIBRARIES ...) adds the program bench_NAME, which only ./dev bench builds.
function(optally_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(bench_${name} PRIVATE ${arg_LIBRARIES})
  add_dependencies(benchmarks bench_${name})
endfunction()

add_subdirectory(tracer)
add_subdirectory(analysis)
add_subdirectory(executor)
add_subdirectory(kernels)
