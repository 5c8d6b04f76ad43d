cgw_module(base USES PkgConfig::crypto Threads::Threads)
