; Atomics on shared memory do not race with each other, but do with loads.
; launch: threads=64 shared=4 grid=3
; gives: [192, 0, 0x43400000, 0x43C00000, 0x5A005A00, 192 % 5]
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  call void @set_shared(i32 0, i32 0)
  call void @barrier()
  atomicrmw add ptr addrspace(3) @shared_memory, i32 1 syncscope("block") monotonic
  call void @barrier()  ; without it: race: (?=.*a load)(?=.*an atomic)
  %count = call i32 @get_shared(i32 0)
  %first = call i1 @is_thread(i32 0)
  call i32 asm sideeffect "@$1 atom.global.acq_rel.gpu.add.u32 $0, [$2], $3;", "=r,b,l,r"(i1 %first, ptr addrspace(1) %out, i32 %count)
  call void asm sideeffect "red.global.add.v2.f32 [$0 + 8], {1.0, 2.0};", "l"(ptr addrspace(1) %out)
  call void asm sideeffect "red.global.add.noftz.f16x2 [$0 + 16], $1;", "l,r"(ptr addrspace(1) %out, <2 x half> <half 1.0, half 1.0>)
  call void asm sideeffect "red.global.inc.u32 [$0 + 20], 4;", "l"(ptr addrspace(1) %out)
  ret void
}
