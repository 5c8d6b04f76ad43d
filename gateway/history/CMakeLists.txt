cgw_module(history USES cgw_ipc cgw_revocation PkgConfig::sqlite)
