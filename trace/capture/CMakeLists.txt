# The format's headers, which the tracer includes: format, hash, layout, live, locks, origin and wire.
# They need no library.
add_library(optally_capture_format INTERFACE)
optally_layer(optally_capture_format USES optally_trace_model)
if(NOT OPTALLY_REPORT)
  return()
endif()

add_library(optally_capture STATIC
  call_cursor.cpp
  contents.cpp
  index.cpp
  log_cursor.cpp
  open_ranges.cpp
  operator_inputs.cpp
  process_groups.cpp
  reader.cpp
  save.cpp
)
optally_layer(optally_capture USES optally_trace)
