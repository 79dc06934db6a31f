find_package(Catch2 3 REQUIRED)
set(OPTALLY_TEST_PYTHON python3 CACHE STRING "A Python with the packages in scripts/env/test.txt")

# Optimising test code would double the time that a clean build takes.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

# Roughly the seconds that the long suites take. ctest starts the longest first, so that none is left running alone.
set(suite_seconds
  models=170 wheel=90 python_pytorch=45 emulated_training=75 emulated_models=60 docs=55 compare=45 emulated_operators=40 package=35 safety=35
  cuda_host=25 training_networks=25 operators=20 report_cli=20 training=20)

# optally_suite(NAME [VARIABLE=VALUE...]) gives a test its cost and its environment.
function(optally_suite name)
  # Suites run side by side, where an idle OpenMP thread that spins takes a core from another.
  set(environment OMP_WAIT_POLICY=passive ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
  if(";${suite_seconds}" MATCHES ";${name}=([0-9]+)")
    set_tests_properties(${name} PROPERTIES COST ${CMAKE_MATCH_1})
  endif()
endfunction()

# optally_test(NAME SOURCES ... LIBRARIES ...) adds the Catch2 program test_NAME.
function(optally_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE Catch2::Catch2WithMain ${arg_LIBRARIES})
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${OPTALLY_TEST_PYTHON} -m tests.support.run_catch2 $<TARGET_FILE:test_${name}>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 4)
  optally_suite(${name})
endfunction()

# optally_pytest(NAME FILE...) adds pytest files, which drive the built programs as users do.
function(optally_pytest name)
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND ${OPTALLY_TEST_PYTHON} -m pytest -q ${ARGN})
  optally_suite(${name} OPTALLY_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

foreach(folder bench ci cli cupti_tracer docs fuzz html ops package report runtime trace train)
  add_subdirectory(${folder})
endforeach()
if(OPTALLY_PYTHON)
  add_subdirectory(python)
endif()
if(OPTALLY_CUDA)
  add_subdirectory(emulator)
endif()
