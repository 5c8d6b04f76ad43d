cgw_module(auth USES cgw_ipc cgw_access cgw_outgoing PkgConfig::jansson PkgConfig::crypto)
