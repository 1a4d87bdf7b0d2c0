; Two warps exchange values through shared memory, twice.
; launch: threads=64 shared=256
; gives: [i + 100 for i in range(64)]
; with `shared=256` as `shared=252`: bounds: out-of-bounds store of 4 bytes at offset 252 of shared memory
; with `threads=64` as `threads=48`: illegal: a program on sm_90 cannot have 48 threads
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %mirror = sub i32 63, %me
  call void @set_shared(i32 %me, i32 %me)
  call void @barrier()  ; without it: race: .* a store by thread .* a barrier is missing
  %first = call i32 @get_shared(i32 %mirror)
  call void @barrier()  ; without it: race: (?=.*a load)(?=.*a store).* a barrier is missing
  %raised = add i32 %first, 100
  call void @set_shared(i32 %me, i32 %raised)
  call void @barrier()
  %second = call i32 @get_shared(i32 %mirror)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %second)
  ret void
}
