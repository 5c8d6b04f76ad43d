pkg_check_modules(ssl REQUIRED IMPORTED_TARGET libssl)
find_library(proton qpid-proton REQUIRED)

file(GLOB load_sources CONFIGURE_DEPENDS load/*.c)
add_executable(bench-load ${load_sources})
target_link_libraries(bench-load cgw_base PkgConfig::ssl PkgConfig::zlib)

add_executable(bench-floor peers/floor.c)
target_link_libraries(bench-floor cgw_base)

add_executable(bench-proton peers/proton.c)
target_link_libraries(bench-proton cgw_base ${proton})

add_custom_target(bench DEPENDS bench-load bench-floor bench-proton)
