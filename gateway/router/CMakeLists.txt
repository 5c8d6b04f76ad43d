cgw_module(router USES cgw_history PkgConfig::zlib)
