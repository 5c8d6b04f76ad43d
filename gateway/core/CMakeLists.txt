cgw_module(core USES cgw_ipc PkgConfig::jansson)
