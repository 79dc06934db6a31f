optally_test(formats
  SOURCES test_export.cpp test_kineto.cpp test_open_totals.cpp test_read_ahead.cpp test_real_traces.cpp
    transcript.cpp
  LIBRARIES optally_export optally_import
)
optally_unity_build(test_formats)
