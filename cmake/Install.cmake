# The installed tree finds everything relative to itself, so it can be moved.
include(CMakePackageConfigHelpers)

# Linked with its final search path. CMake would otherwise keep room for that with empty entries, which the loader
# takes for the working folder.
set_target_properties(warpline PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib/warpline/runtime;$ORIGIN/../lib"
  BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS warpline RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
# Built-in plugins need no library that the engine has not loaded already.
install(DIRECTORY "${WARPLINE_PLUGIN_OUTPUT_DIRECTORY}" DESTINATION lib USE_SOURCE_PERMISSIONS)
if(WARPLINE_INSTALL_LIBRARIES)
  install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/warpline/runtime
    PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util)\\.so.*)$"
    POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")
endif()

install(DIRECTORY engine/sdk/warpline DESTINATION include)
get_target_property(doctest_includes doctest::doctest INTERFACE_INCLUDE_DIRECTORIES)
install(FILES "${doctest_includes}/doctest/doctest.h" DESTINATION share/warpline/include/doctest)
write_basic_package_version_file(WarplineConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/WarplineConfig.cmake cmake/WarplinePlugin.cmake cmake/WarplineArchitectures.cmake
  "${PROJECT_BINARY_DIR}/WarplineConfigVersion.cmake" DESTINATION lib/cmake/Warpline)

foreach(file CMakeLists.txt clamp.cu clamp_test.cpp job.yaml)
  configure_file(examples/clamp/${file} share/warpline/plugin-template/${file} COPYONLY)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/warpline" DESTINATION share)
install(DIRECTORY configs DESTINATION share/warpline PATTERN out EXCLUDE)
install(FILES packaging/warpline.bash DESTINATION share/bash-completion/completions RENAME warpline)
install(CODE [[
  execute_process(COMMAND "$<TARGET_FILE:warpline>" schema COMMAND_ERROR_IS_FATAL ANY
    OUTPUT_FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/warpline/job.schema.json")
]])
