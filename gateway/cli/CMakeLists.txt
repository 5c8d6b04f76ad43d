cgw_module(cli USES cgw_config cgw_auth cgw_history PkgConfig::curl cgw_amqp)
