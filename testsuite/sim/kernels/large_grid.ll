; Programs use each other's storage in turn, and each finds its shared memory poisoned.
; launch: grid=20000 shared=128
; gives: [-20000 * 32 % 2**32]
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %poison = call i32 @get_shared(i32 %me)
  call void @set_shared(i32 %me, i32 5)
  atomicrmw add ptr addrspace(1) %out, i32 %poison monotonic
  ret void
}
