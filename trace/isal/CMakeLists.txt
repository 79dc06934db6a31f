find_path(OPTALLY_ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(OPTALLY_ISAL_LIBRARY isal REQUIRED)

add_library(optally_isal STATIC isal_writer.cpp)
optally_layer(optally_isal USES optally_trace)
target_include_directories(optally_isal SYSTEM PUBLIC ${OPTALLY_ISAL_INCLUDE_DIR})
target_link_libraries(optally_isal PUBLIC ${OPTALLY_ISAL_LIBRARY})
