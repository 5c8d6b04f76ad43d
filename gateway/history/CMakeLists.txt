cgw_module(history USES cgw_ipc PkgConfig::sqlite)
