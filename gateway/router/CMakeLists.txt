cgw_module(router USES cgw_cluster PkgConfig::zlib)
