cgw_module(auth USES cgw_ipc cgw_access PkgConfig::curl PkgConfig::jansson PkgConfig::crypto)
