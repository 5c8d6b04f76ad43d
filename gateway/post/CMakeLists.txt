cgw_module(post USES cgw_access cgw_config cgw_base)
