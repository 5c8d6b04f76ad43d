cgw_module(ipc USES cgw_access cgw_config cgw_base PkgConfig::zlib)
