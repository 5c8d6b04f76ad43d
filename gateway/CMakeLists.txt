# In the order of their dependencies: a folder may use only those before it.
foreach(folder base config access post history router amqp auth admin bayeux http cli)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
