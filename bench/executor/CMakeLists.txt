optally_benchmark(tracing SOURCES tracing.cpp LIBRARIES optally_runtime optally::tracer)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(bench_without_avx512 MODULE EXCLUDE_FROM_ALL without_avx512.cpp)
  set_target_properties(bench_without_avx512 PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(benchmarks bench_without_avx512)
endif()
