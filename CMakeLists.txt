cmake_minimum_required(VERSION 3.21)
project(cometgw VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A Bayeux gateway that puts an AMQP 1.0 broker in front of browsers")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(COMETGW_TESTS "Build the unit tests (needs cmocka)" OFF)
option(COMETGW_FUZZ "Build the fuzz targets (needs clang)" OFF)
option(COMETGW_WEBSUB "Build the WebSub hub and subscriber" ON)
option(COMETGW_BLAZEDS "Build BlazeDS's protocol" ON)
set(COMETGW_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Flags.cmake)
include(cmake/Modules.cmake)

add_subdirectory(mapping)
add_subdirectory(gateway)

if(COMETGW_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/bench EXCLUDE_FROM_ALL)
endif()
if(COMETGW_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
include(cmake/Install.cmake)
