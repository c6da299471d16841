# A firmware for QEMU's mps2-an385 board (Cortex-M3). It runs each of PROGRAMS, whose main is renamed.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
project(firmware C)

set(TARGET_FLAGS -mcpu=cortex-m3 -mthumb -Os)
add_executable(firmware board.c ${PROGRAMS})
target_compile_options(firmware PRIVATE ${TARGET_FLAGS} -g -ffunction-sections -fdata-sections)
target_link_options(firmware PRIVATE ${TARGET_FLAGS} -nostdlib -Wl,--gc-sections
                    -T${CMAKE_SOURCE_DIR}/board.ld)
target_link_libraries(firmware gcc)

foreach(program ${PROGRAMS})
  get_filename_component(name ${program} NAME_WE)
  set_source_files_properties(${program} PROPERTIES COMPILE_DEFINITIONS main=${name}_main)
  string(APPEND calls "RUN(${name}_main)\n")
endforeach()
file(CONFIGURE OUTPUT programs.h CONTENT "${calls}")
target_include_directories(firmware PRIVATE ${CMAKE_BINARY_DIR})
