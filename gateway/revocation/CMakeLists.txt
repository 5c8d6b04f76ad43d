cgw_module(revocation USES cgw_ipc PkgConfig::sqlite)
