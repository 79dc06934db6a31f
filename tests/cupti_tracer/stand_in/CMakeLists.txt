# In a folder of their own, so that nothing loads them by accident.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand-in)
include_directories(SYSTEM $<TARGET_PROPERTY:optally_tracer_core,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(stand_in_driver SHARED driver.cpp gpu.cpp)
target_link_libraries(stand_in_driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

function(stand_in_cupti major api_version)
  add_library(stand_in_cupti${major} SHARED buffers.cpp cupti.cpp)
  target_compile_definitions(stand_in_cupti${major} PRIVATE STAND_IN_VERSION=${api_version})
  target_link_libraries(stand_in_cupti${major} PRIVATE stand_in_driver Threads::Threads)
  set_target_properties(stand_in_cupti${major} PROPERTIES OUTPUT_NAME cupti SUFFIX .so.${major})
endfunction()
stand_in_cupti(12 28)
stand_in_cupti(13 130001)
set_target_properties(stand_in_cupti12 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
