cgw_module(core USES cgw_post PkgConfig::jansson)
