; Copies report to an mbarrier instead of being waited for.
; launch: threads=64 shared=264
; gives: [63 - i for i in range(64)]
; with `arrive.noinc` as `arrive`: deadlock: .* an mbarrier that lacks arrivals
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %first = call i1 @is_thread(i32 0)
  %full = call i32 @shared_address(i32 64)
  call void asm sideeffect "@$0 mbarrier.init.shared::cta.b64 [$1], 64;", "b,r"(i1 %first, i32 %full)
  call void @barrier()  ; without it: race
  %to = call i32 @shared_address(i32 %me)
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %me
  call void asm sideeffect "cp.async.ca.shared.global [$0], [$1], 4;", "r,l"(i32 %to, ptr addrspace(1) %from)
  call void asm sideeffect "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$0];", "r"(i32 %full)
  call void @wait_for_phase(i32 %full, i32 0)  ; without it: race: .* an asynchronous copy
  %mirror = sub i32 63, %me
  %value = call i32 @get_shared(i32 %mirror)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %value)
  ret void
}
