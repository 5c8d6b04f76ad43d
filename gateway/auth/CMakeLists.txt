cgw_module(auth USES cgw_ipc cgw_access PkgConfig::cjose PkgConfig::curl PkgConfig::jansson PkgConfig::crypto)
