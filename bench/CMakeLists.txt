tcc_component(bench)
target_link_libraries(tcc_bench PUBLIC tcc_kernel -l:libjson-c.a -l:libutf8proc.a m)
