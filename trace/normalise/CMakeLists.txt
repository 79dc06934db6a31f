add_library(optally_normalise STATIC
  call_index.cpp graph_node_ranges.cpp in_memory_trace.cpp lost_launches.cpp nodes.cpp spill_store.cpp
)
optally_layer(optally_normalise USES optally_trace)
