optally_benchmark(make_capture SOURCES make_capture.cpp LIBRARIES optally_capture)
# The tests use it too.
set_target_properties(bench_make_capture PROPERTIES EXCLUDE_FROM_ALL FALSE)
