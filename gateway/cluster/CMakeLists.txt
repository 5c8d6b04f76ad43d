cgw_module(cluster USES cgw_history cgw_broker)
