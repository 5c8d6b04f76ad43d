cgw_module(router USES cgw_history cgw_broker PkgConfig::zlib)
