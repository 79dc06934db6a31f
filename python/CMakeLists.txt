# What `record --pytorch` puts on PYTHONPATH. The observers are compiled on the user's machine, against their PyTorch.
set(hook ${PROJECT_BINARY_DIR}/share/optally/pytorch)
file(GLOB_RECURSE hook_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pytorch pytorch/*.py pytorch/*pp)
foreach(file IN LISTS hook_files)
  configure_file(pytorch/${file} ${hook}/${file} COPYONLY)
endforeach()
foreach(header cupti_tracer/pytorch_api.h trace/capture/argument_kind.hpp)
  configure_file(${PROJECT_SOURCE_DIR}/${header} ${hook}/optally_record/observers/${header} COPYONLY)
endforeach()

if(OPTALLY_PYTHON)
  add_subdirectory(native)
endif()
