cgw_module(http USES cgw_protocol PkgConfig::microhttpd PkgConfig::gnutls PkgConfig::uring PkgConfig::zlib ${wslay})
cgw_embed(cgw_http cgw_helper_script ../client/cometgw.js)
cgw_embed(cgw_http cgw_helper_types ../client/cometgw.d.ts)
