set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions guard our own invariants, so they stay in a release.
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE COMETGW_VERSION="${PROJECT_VERSION}")
if(NOT COMETGW_WEBSUB)
  add_compile_definitions(COMETGW_NO_WEBSUB)
endif()
if(NOT COMETGW_BLAZEDS)
  add_compile_definitions(COMETGW_NO_BLAZEDS)
endif()
# Members that an initializer leaves out are meant to be zero.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
# A newer compiler's new warning must stop CI, and not a user's build.
if(COMETGW_TESTS OR COMETGW_FUZZ)
  add_compile_options(-Werror)
endif()

if(COMETGW_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(COMETGW_SANITIZE)
  add_compile_options(-fsanitize=${COMETGW_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g)
  add_link_options(-fsanitize=${COMETGW_SANITIZE})
elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection
                      -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack LINKER:--as-needed)
endif()
