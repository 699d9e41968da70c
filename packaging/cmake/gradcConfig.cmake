# find_package(gradc) gives the program, as GRADC_EXECUTABLE, and this function:
#
#   gradc_add_model(<target> <model.gd> [NAME <name>] [OPTIONS <flag of gradc build>...])
#
# It adds <name>.c and <name>.h to a target of the current folder, and makes them again when the
# model, a file that it imports or loads, or gradc changes. <name> defaults to the model's.
cmake_policy(VERSION 3.21)

# The program runs on the build machine, whatever is being compiled for.
find_program(GRADC_EXECUTABLE gradc HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
             NO_CMAKE_FIND_ROOT_PATH)
if(NOT GRADC_EXECUTABLE)
    set(gradc_FOUND FALSE)
    set(gradc_NOT_FOUND_MESSAGE "The gradc program was not found. Set GRADC_EXECUTABLE to its path.")
    return()
endif()

function(gradc_add_model target model)
    cmake_parse_arguments(PARSE_ARGV 2 given "" NAME OPTIONS)
    if(given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "gradc_add_model: flags go after OPTIONS: ${given_UNPARSED_ARGUMENTS}")
    endif()
    cmake_path(ABSOLUTE_PATH model)
    if(NOT given_NAME)
        cmake_path(GET model STEM LAST_ONLY given_NAME)
    endif()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_models")
    set(base "${folder}/${given_NAME}")
    add_custom_command(
        OUTPUT "${base}.c" "${base}.h"
        COMMAND "${GRADC_EXECUTABLE}" build "${model}" ${given_OPTIONS} -o "${base}.c"
                --depfile "${base}.d"
        DEPENDS "${model}" "${GRADC_EXECUTABLE}"
        DEPFILE "${base}.d"
        VERBATIM)
    target_sources(${target} PRIVATE "${base}.c" "${base}.h")
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
    if(UNIX)
        set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES m)
        set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
    endif()
endfunction()
