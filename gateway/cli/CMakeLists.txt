cgw_module(cli USES cgw_config cgw_auth cgw_router PkgConfig::curl)
