cgw_module(config USES cgw_base cgw_mapping PkgConfig::yaml PkgConfig::jansson PkgConfig::curl PkgConfig::gnutls)
