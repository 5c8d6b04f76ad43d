cgw_module(protocol USES cgw_core PkgConfig::curl m)
