add_library(optally_export STATIC
  description.cpp export.cpp export_file.cpp exported_names.cpp lanes.cpp merged_source.cpp spool.cpp tracks.cpp
  zlib_writer.cpp
)
optally_layer(optally_export USES optally_json)
target_link_libraries(optally_export PRIVATE Threads::Threads ZLIB::ZLIB)
