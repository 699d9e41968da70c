# The same image by CMake: cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.21)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2 -ffunction-sections")
project(firmware C)

# The depfile adds whatever the model imports or loads.
find_program(GRADC gradc REQUIRED)
set(model ${CMAKE_CURRENT_SOURCE_DIR}/learner.gd)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/learner)
add_custom_command(
    OUTPUT ${generated}.c ${generated}.h
    COMMAND ${GRADC} build ${model} --target mcu -o ${generated}.c --depfile ${generated}.d
    DEPENDS ${model}
    DEPFILE ${generated}.d
    VERBATIM)

add_executable(firmware.elf main.c board.c ${generated}.c)
target_include_directories(firmware.elf PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(firmware.elf PRIVATE
    -nostartfiles --specs=nano.specs -Wl,--gc-sections -T ${CMAKE_CURRENT_SOURCE_DIR}/link.ld)
