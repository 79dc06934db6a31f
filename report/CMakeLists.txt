# The stages of a report, each of which includes only those before it. docs/architecture.md says what each does.
foreach(layer core text cost walker part collectors metrics table tables analysis render html nvprof print library)
  add_subdirectory(${layer})
endforeach()
if(OPTALLY_PROGRAM)
  add_subdirectory(diff)
  add_subdirectory(request)
endif()
