cgw_module(protocol USES cgw_core cgw_websub PkgConfig::curl m)
