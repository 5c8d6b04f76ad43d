# What `cmake --install` puts in place, and the Debian package that the target `package` makes of it.
include(GNUInstallDirs)

set(manual ${PROJECT_BINARY_DIR}/cometgw.1)
configure_file(packaging/cometgw.1.in ${manual} @ONLY)
file(ARCHIVE_CREATE OUTPUT ${manual}.gz PATHS ${manual} FORMAT raw COMPRESSION GZip)

install(TARGETS cometgw)
install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/cometgw.service DESTINATION lib/systemd/system)
install(FILES packaging/cometgw.yaml TYPE DOC)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(CODE "set(MANUAL \"${CMAKE_INSTALL_DOCDIR}\")")
install(SCRIPT packaging/unlink.cmake)
# Only the package owns a file in /etc: dpkg keeps the operator's changes, and a plain install would not.
install(FILES packaging/cometgw.yaml DESTINATION /etc/cometgw COMPONENT configuration EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};cometgw;Unspecified;/"
                                 "${PROJECT_BINARY_DIR};cometgw;configuration;/")
set(CPACK_PACKAGE_CONTACT "The cometgw project")
set(CPACK_PACKAGE_DESCRIPTION "Stock CometD and Faye clients read and write the topics and queues of ActiveMQ or RabbitMQ.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
include(CPack)
