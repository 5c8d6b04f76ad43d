cgw_module(bayeux USES cgw_post m)
