cgw_module(mapping)
