tcc_component(ir)
target_link_libraries(tcc_ir PUBLIC llvm -l:libutf8proc.a)
