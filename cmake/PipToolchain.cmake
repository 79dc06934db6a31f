# Under pip, and before project(): gets the compilers and libraries as ./dev does, unless the user has their own.
option(OPTALLY_OWN_PACKAGES "Under pip, build with the installed compiler and libraries and not with conda-forge's" OFF)
if(OPTALLY_OWN_PACKAGES)
  return()
endif()

# pip's PYTHONPATH hides all but the build's requirements, and ./dev runs a pip of its own.
execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH bash ${CMAKE_CURRENT_SOURCE_DIR}/dev toolchain
  OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/toolchain.txt RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR
    "optally needs a C++20 compiler and the libraries in scripts/env/build.txt, and could not get them from "
    "conda-forge: the reason is above. If you have them already, give pip -C cmake.define.OPTALLY_OWN_PACKAGES=ON.")
endif()
file(READ ${CMAKE_CURRENT_BINARY_DIR}/toolchain.txt arguments)
while(arguments MATCHES "^-D([^=]+)=([^\n]*)\n(.*)")
  set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" CACHE STRING "From ./dev" FORCE)
  set(arguments "${CMAKE_MATCH_3}")
endwhile()
