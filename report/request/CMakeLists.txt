find_package(re2 REQUIRED)

add_library(optally_report_request STATIC arguments.cpp export.cpp inputs.cpp)
optally_layer(optally_report_request USES optally_export optally_import optally_report_diff)
target_link_libraries(optally_report_request PRIVATE re2::re2)
