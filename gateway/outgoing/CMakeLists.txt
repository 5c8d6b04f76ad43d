cgw_module(outgoing USES cgw_config PkgConfig::curl)
