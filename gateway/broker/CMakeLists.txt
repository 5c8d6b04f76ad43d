# Not through pkg-config: Debian 12's libqpid-proton.pc names a folder that does not exist.
find_library(qpid_proton qpid-proton REQUIRED)
cgw_module(broker USES cgw_ipc ${qpid_proton})
