; Every warp writes the same values, and reads them back after only a warp barrier.
; launch: threads=128 shared=128
; gives: [i % 32 ^ 1 for i in range(128)]
; with `i32 %lane, i32 %lane` as `i32 %lane, i32 %me`: race: .* a store by thread \d+ follows a store
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %lane = and i32 %me, 31
  call void @set_shared(i32 %lane, i32 %lane)
  call void @llvm.nvvm.bar.warp.sync(i32 -1)  ; without it: race: .* a barrier is missing
  %neighbour = xor i32 %lane, 1
  %value = call i32 @get_shared(i32 %neighbour)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %value)
  ret void
}
