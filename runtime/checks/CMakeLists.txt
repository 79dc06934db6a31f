# Looks at values in iterations that are not timed.
add_library(optally_runtime_checks STATIC extremes.cpp indices.cpp loss_scale.cpp non_finite.cpp)
optally_layer(optally_runtime_checks USES optally_runtime_executor)
