# In the order of their dependencies: a folder may use only those before it.
foreach(folder base config access ipc revocation history broker cluster router outgoing auth websub admin core protocol http cli)
  add_subdirectory(${folder})
endforeach()

add_executable(cometgw main.c reload.c router_thread.c signals.c)
target_link_libraries(cometgw cgw_cli cgw_http cgw_router cgw_auth cgw_admin cgw_revocation cgw_websub)
set_target_properties(cometgw PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
