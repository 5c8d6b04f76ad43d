cgw_module(cli USES cgw_config cgw_auth cgw_history PkgConfig::curl $<TARGET_NAME_IF_EXISTS:cgw_amqp>)
