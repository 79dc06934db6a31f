# The headers here that need only the standard library, which the tracer includes. It builds without the rest.
add_library(optally_trace_model INTERFACE)
optally_layer(optally_trace_model)
if(NOT OPTALLY_REPORT)
  add_subdirectory(capture)
  return()
endif()

add_library(optally_trace STATIC
  catalog.cpp demangle.cpp graph_nodes.cpp graph_replay.cpp names.cpp output_file.cpp read_ahead.cpp temporary_file.cpp
)
optally_layer(optally_trace)
# optally::report is loaded into users' programs, so it has fmt compiled in and needs no library but zlib.
target_link_libraries(optally_trace
  PUBLIC fmt::fmt-header-only unordered_dense::unordered_dense
  PRIVATE Threads::Threads ${OPTALLY_LIBIBERTY}
)

add_subdirectory(json)
add_subdirectory(capture)
add_subdirectory(export)
if(OPTALLY_PROGRAM)
  add_subdirectory(isal)
  add_subdirectory(normalise)
  add_subdirectory(graphs)
  add_subdirectory(import)
endif()
