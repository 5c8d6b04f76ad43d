cgw_module(auth USES cgw_post cgw_access PkgConfig::cjose PkgConfig::curl PkgConfig::jansson PkgConfig::crypto)
