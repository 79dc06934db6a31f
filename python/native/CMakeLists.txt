find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
include(nanoarrow.cmake)

# With Python 3.12 or later it uses the stable ABI, and so loads in every later one.
nanobind_add_module(optally_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN optally
  arrow_batch.cpp
  arrow_stream.cpp
  job.cpp
  module.cpp
  recording.cpp
  results.cpp
  traces.cpp
)
get_target_property(nanobind optally_python LINK_LIBRARIES)
list(FILTER nanobind INCLUDE REGEX ^nanobind)
foreach(library nanoarrow_static ${nanobind})
  target_compile_options(${library} PRIVATE -w)
  set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
optally_layer(optally_python USES optally_report_request INCLUDES optally_tracer_core)
target_link_libraries(optally_python PRIVATE nanoarrow_static optally_nvtx optally_tracer)
target_compile_definitions(optally_python PRIVATE OPTALLY_VERSION="${PROJECT_VERSION}")
target_link_options(optally_python PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)

# The package can be imported from the build's python/ folder.
set(package ${PROJECT_BINARY_DIR}/python/optally)
set_target_properties(optally_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/optally/*.py*)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
