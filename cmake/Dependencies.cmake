# Packages that several folders use. A package that one folder uses is found there.
find_package(Threads REQUIRED)
if(OPTALLY_PROGRAM)
  set(required REQUIRED)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(SQLite3 REQUIRED)
  # Older releases of CMake have only the other name, of which newer ones warn.
  if(NOT TARGET SQLite3::SQLite3)
    add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
  endif()
endif()
# The tracer needs none of these.
find_package(fmt 10 QUIET ${required})
find_package(ZLIB QUIET ${required})
find_package(unordered_dense 4 QUIET ${required})
find_library(OPTALLY_LIBIBERTY iberty HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} ${required})
if(fmt_FOUND AND ZLIB_FOUND AND unordered_dense_FOUND AND OPTALLY_LIBIBERTY)
  set(OPTALLY_REPORT ON)
endif()

if(OPTALLY_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
endif()

# NVTX is header-only and needs no other part of CUDA.
find_path(OPTALLY_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
add_library(optally_nvtx INTERFACE)
target_include_directories(optally_nvtx SYSTEM INTERFACE ${OPTALLY_NVTX_INCLUDE_DIR})
target_link_libraries(optally_nvtx INTERFACE ${CMAKE_DL_LIBS})
