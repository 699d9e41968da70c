# The same image by CMake: cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.21)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2 -ffunction-sections")
project(firmware C)

find_package(gradc REQUIRED)

add_executable(firmware.elf main.c board.c)
gradc_add_model(firmware.elf learner.gd OPTIONS --target mcu)
target_link_options(firmware.elf PRIVATE
    -nostartfiles --specs=nano.specs -Wl,--gc-sections -T ${CMAKE_CURRENT_SOURCE_DIR}/link.ld)
