find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing>=2.3)
find_library(wslay wslay REQUIRED)

# cgw_module(NAME USES target...): the C files in and below this folder become the library cgw_NAME.
function(cgw_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  if(NOT COMETGW_WEBSUB)
    list(FILTER sources EXCLUDE REGEX "/gateway/protocol/websub/")
  endif()
  add_library(cgw_${name} STATIC ${sources})
  target_include_directories(cgw_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_link_libraries(cgw_${name} PUBLIC ${module_USES})
endfunction()

# cgw_embed(TARGET SYMBOL FILE): builds FILE into TARGET as `const char SYMBOL[]`, with a NUL after it.
function(cgw_embed target symbol file)
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(OUTPUT ${source} DEPENDS ${file} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${file} -DOUTPUT=${source}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
