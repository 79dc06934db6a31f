# The target nanoarrow_static. conda-forge and Debian have no package of nanoarrow's C library, so its sources are
# taken from the source archive of its Python package, through the package index that pip is set to use.
set(OPTALLY_NANOARROW_DIR ${CMAKE_CURRENT_BINARY_DIR} CACHE PATH "Where nanoarrow's source archive is, or is put")
set(version 0.10.0)
set(archive ${OPTALLY_NANOARROW_DIR}/nanoarrow-${version}.tar.gz)
if(NOT EXISTS ${archive})
  message(STATUS "Downloading nanoarrow ${version}")
  # pip compiles the package to read its metadata, with the compilers that we use.
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CFLAGS=-O0
      ${Python_EXECUTABLE} -m pip download --quiet --no-deps --no-binary nanoarrow --dest ${OPTALLY_NANOARROW_DIR}
      nanoarrow==${version})
endif()
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${CMAKE_CURRENT_BINARY_DIR} PATTERNS */subprojects/arrow-nanoarrow/*)

# The archive lacks parts of nanoarrow's own CMake project.
set(source ${CMAKE_CURRENT_BINARY_DIR}/nanoarrow-${version}/subprojects/arrow-nanoarrow/src)
set(NANOARROW_VERSION ${version})
string(REPLACE . ";" parts ${version})
list(POP_FRONT parts NANOARROW_VERSION_MAJOR NANOARROW_VERSION_MINOR NANOARROW_VERSION_PATCH)
configure_file(${source}/nanoarrow/nanoarrow_config.h.in ${source}/nanoarrow/nanoarrow_config.h)
set(files array.c array_stream.c schema.c utils.c)
list(TRANSFORM files PREPEND ${source}/nanoarrow/common/)
add_library(nanoarrow_static STATIC EXCLUDE_FROM_ALL ${files})
target_include_directories(nanoarrow_static SYSTEM PUBLIC ${source})
