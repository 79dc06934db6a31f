add_library(optally_report_collectors STATIC allocators.cpp event_stream.cpp lanes.cpp profile.cpp ranks.cpp slow_step.cpp stalls.cpp timeline.cpp workloads.cpp)
optally_layer(optally_report_collectors USES optally_report_cost optally_report_walker)
