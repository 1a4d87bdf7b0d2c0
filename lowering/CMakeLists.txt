tcc_component(lowering)
target_link_libraries(tcc_lowering PUBLIC llvm)
