# What `cmake --install` lays out. Every path inside is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/tcc-kernel)
set(doc_folder share/doc/tcc-kernel)

if(SKBUILD)
    set(doc_folder ${TCC_PYTHON_FOLDER}/doc)
endif()

install(TARGETS tcc_python LIBRARY DESTINATION ${TCC_PYTHON_FOLDER})

# The notices of what is linked in statically, as Debian ships them.
foreach(package IN ITEMS libboost-context1.81-dev libjson-c-dev libmd-dev libmlir-22-dev libstdc++6
        libutf8proc-dev libzstd-dev llvm-22-dev uthash-dev zlib1g-dev)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${doc_folder}/notices RENAME ${package}.txt OPTIONAL)
endforeach()

if(SKBUILD)
    install(TARGETS tcc_kernel tcc-kernel
        RUNTIME DESTINATION ${TCC_PYTHON_FOLDER}/bin
        LIBRARY DESTINATION ${TCC_PYTHON_FOLDER}/lib
        PUBLIC_HEADER DESTINATION ${TCC_PYTHON_FOLDER}/include)
    return()
endif()

set_target_properties(tcc_kernel PROPERTIES EXPORT_NAME library)
set_target_properties(tcc-kernel PROPERTIES EXPORT_NAME command)
install(TARGETS tcc_kernel tcc-kernel EXPORT tcc-kernel-targets
    RUNTIME DESTINATION bin
    LIBRARY DESTINATION lib
    PUBLIC_HEADER DESTINATION include
    INCLUDES DESTINATION include)
install(EXPORT tcc-kernel-targets NAMESPACE tcc-kernel:: DESTINATION ${package_folder})
write_basic_package_version_file(tcc-kernel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tcc-kernel-config.cmake ${PROJECT_BINARY_DIR}/tcc-kernel-config-version.cmake
    DESTINATION ${package_folder})

configure_file(cmake/tcc-kernel.pc.in tcc-kernel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tcc-kernel.pc DESTINATION lib/pkgconfig)

install(DIRECTORY examples DESTINATION share/tcc-kernel PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION ${doc_folder})
install(FILES LICENSE README.md DESTINATION ${doc_folder} OPTIONAL)
