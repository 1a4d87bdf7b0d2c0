file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(tcc-kernel ${sources})
target_link_libraries(tcc-kernel PRIVATE tcc_bench tcc_support)
set_target_properties(tcc-kernel PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" BUILD_WITH_INSTALL_RPATH ON)

set(embedded lowering/launch_plan.h lowering/launch_plan.c runtime/gpu/api.h runtime/cuda/api.h
    runtime/cuda/launch.h runtime/hip/api.h runtime/hip/launch.h tools/launcher.c.in)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/)
set_source_files_properties(emit_c.c PROPERTIES
    OBJECT_DEPENDS "${embedded}"
    COMPILE_DEFINITIONS TCC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB page_parts CONFIGURE_DEPENDS explain/page/*)
set_source_files_properties(explain/page.c PROPERTIES
    OBJECT_DEPENDS "${page_parts}"
    COMPILE_DEFINITIONS TCC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
