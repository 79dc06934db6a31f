add_subdirectory(capture)
add_subdirectory(formats)
add_subdirectory(json)
add_subdirectory(normalise)
