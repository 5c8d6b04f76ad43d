cgw_module(access USES cgw_base cgw_config cgw_mapping)
