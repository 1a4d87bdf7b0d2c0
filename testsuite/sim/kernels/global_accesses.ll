; Vector loads and stores that reach the very end of the buffers, a masked load, and a table of the module's own.
; gives: [7, 0, 0, 0, 13] + [0] * 1015 + [1020, 1021, 1022, 1023]
; with `[$4 + 4080]` as `[$4 + 4096]`: bounds: out-of-bounds load of 16 bytes .* byte 4096 of the nearest buffer
; with `[$4 + 4080]` as `[$4 + -16]`: bounds: .* byte -16 of the nearest buffer, which has 4096 bytes
; with `[$4 + 4080]` as `[$4 + 4072]`: misaligned: .* 8 past a multiple of 16
; with `%out, i32 1020` as `%out, i32 1018`: misaligned: misaligned store of 16 bytes
; with `%out, i32 1020` as `%out, i32 1024`: bounds: out-of-bounds store
; with `i1 false` as `i1 true`: bounds: out-of-bounds load of 4 bytes at address 0
; with `ld.global.nc.v4` as `ld.global.tepid.v4`: unsupported: .* instruction 'ld.global.tepid.v4.b32'
; with `ld.global.nc.v4` as `ld.global.nc.v2`: unsupported: .* with these operands
; with `{$0, $1, $2, $3}` as `{$0, $1, $2, $3`: unsupported: .* cannot read this PTX
; with `{$0, $1, $2, $3}` as `{$0, $1, $2, %r9}`: unsupported: .* register '%r9'
@table = internal addrspace(1) constant [2 x i32] [i32 11, i32 13]

define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %four = call {i32, i32, i32, i32} asm "ld.global.nc.v4.b32 {$0, $1, $2, $3}, [$4 + 4080];", "=r,=r,=r,=r,l"(ptr addrspace(1) %in)
  %last = getelementptr i32, ptr addrspace(1) %out, i32 1020
  store {i32, i32, i32, i32} %four, ptr addrspace(1) %last, align 16
  %masked = call i32 asm "@$2 ld.global.b32 $0, [$3];", "=r,0,b,l"(i32 7, i1 false, ptr addrspace(1) null)
  call void @set(ptr addrspace(1) %out, i32 0, i32 %masked)
  %entry = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @table, i32 1)
  call void @set(ptr addrspace(1) %out, i32 4, i32 %entry)
  ret void
}
