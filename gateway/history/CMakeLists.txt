cgw_module(history USES cgw_post PkgConfig::sqlite)
