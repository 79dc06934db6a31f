# Installs a tree that works wherever it is moved to. It has every library that it needs but the system's and NVIDIA's.
include(CMakePackageConfigHelpers)

# Replaces the whole run path, since conda's compiler adds its own environment to what CMake asks for.
function(relocate targets)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    set(folder $<IF:$<STREQUAL:${type},EXECUTABLE>,bin,lib>)
    install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>\"
                       NEW_RPATH [[${CMAKE_INSTALL_RPATH}]])" ${ARGN})
  endforeach()
endfunction()

set(libraries optally_tracer)
install(DIRECTORY cupti_tracer/include/ TYPE INCLUDE)
if(TARGET optally_report)
  list(APPEND libraries optally_report)
  install(DIRECTORY report/include/ TYPE INCLUDE)
endif()
install(TARGETS ${libraries} EXPORT optally RUNTIME_DEPENDENCY_SET bundled
  LIBRARY DESTINATION lib INCLUDES DESTINATION include
)
relocate("${libraries}")

if(OPTALLY_PROGRAM)
  install(TARGETS optally RUNTIME_DEPENDENCY_SET bundled DESTINATION bin)
  relocate(optally)
  # conda's compiler puts its libraries after CMake's padding in the run path, where CMake's own search can miss them.
  set_property(TARGET optally optally_report APPEND PROPERTY BUILD_RPATH $<TARGET_FILE_DIR:fmt::fmt>)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/optally/pytorch DESTINATION share/optally PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY samples DESTINATION share/optally PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY docs DESTINATION share/doc/optally)
  install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/optally)
  if(OPTALLY_CUDA)
    install(TARGETS optally_cuda DESTINATION lib)
    relocate(optally_cuda)
  endif()
endif()

# In a wheel, the tree is the package's folder.
if(SKBUILD)
  install(TARGETS optally_python RUNTIME_DEPENDENCY_SET bundled LIBRARY DESTINATION .)
  set_property(TARGET optally_python APPEND PROPERTY BUILD_RPATH $<TARGET_FILE_DIR:fmt::fmt>)
  install(FILES python/optally_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()

if(OPTALLY_TESTS AND OPTALLY_CUDA)
  set(checks bench_bare_cupti bench_launches bench_ranges bench_tracing client_cuda plain_cuda)
  set(on_request COMPONENT gpu-check EXCLUDE_FROM_ALL)
  install(TARGETS ${checks} RUNTIME DESTINATION bin ${on_request} LIBRARY DESTINATION lib ${on_request})
  relocate("${checks}" ${on_request})
endif()

# In a folder of their own, so that installing into /usr/local does not replace the system's copies.
install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
install(RUNTIME_DEPENDENCY_SET bundled
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)\\.so"
  POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/"
  LIBRARY DESTINATION lib/optally
)

install(EXPORT optally NAMESPACE optally:: FILE optally-config.cmake DESTINATION lib/cmake/optally)
write_basic_package_version_file(optally-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/optally-config-version.cmake DESTINATION lib/cmake/optally)

foreach(library IN LISTS libraries)
  string(REPLACE _ - package ${library})
  configure_file(cmake/library.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
endforeach()

if(SKBUILD)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python_EXECUTABLE}]]
    [[${PROJECT_SOURCE_DIR}/scripts/finish_wheel.py]] \"\${CMAKE_INSTALL_PREFIX}\"
    --nm [[${CMAKE_NM}]] --strip [[${CMAKE_STRIP}]] [[--env=${OPTALLY_ENV}]])")
endif()
