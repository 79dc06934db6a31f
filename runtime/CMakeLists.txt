add_subdirectory(graph)
add_subdirectory(load)
add_subdirectory(passes)
add_subdirectory(train)
add_subdirectory(executor)
add_subdirectory(checks)
add_subdirectory(onnxruntime)

# A profiled run from start to end. Only this layer calls the tracer.
add_library(optally_runtime STATIC
  apply_passes.cpp
  cpu_ceilings.cpp
  describe.cpp
  plan.cpp
  session.cpp
  training_log.cpp
)
optally_layer(optally_runtime USES optally_ops optally_runtime_checks optally_runtime_load optally_runtime_train)
target_link_libraries(optally_runtime PRIVATE optally_tracer)
