# Not through pkg-config: Debian 12's libqpid-proton.pc names a folder that does not exist.
find_library(qpid_proton qpid-proton REQUIRED)
cgw_module(amqp USES cgw_router ${qpid_proton})
