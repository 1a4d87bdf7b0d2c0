; Two waves of 64 swap words. A third ends at once, and the barrier does not wait for it.
; launch: target=gfx942 threads=192 shared=512
; gives: [127 - i for i in range(128)]
; with `"workgroup") release` as `"wavefront") release`: race: (?=.*a store)(?=.*a load)
; with `@llvm.amdgcn.s.barrier()` as `@llvm.amdgcn.wave.barrier()`: race: (?=.*a store)(?=.*a load)
; with `ult i32 %me, 128` as `ult i32 %me, 129`: bounds: out-of-bounds store .* at offset 512 of shared memory
define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %works = icmp ult i32 %me, 128
  br i1 %works, label %work, label %end
work:
  call void @set_shared(i32 %me, i32 %me)
  fence syncscope("workgroup") release  ; without it: race: (?=.*a store)(?=.*a load)
  call void @llvm.amdgcn.s.barrier()  ; without it: race: (?=.*a store)(?=.*a load)
  fence syncscope("workgroup") acquire  ; without it: race: (?=.*a store)(?=.*a load)
  %other = sub i32 127, %me
  %value = call i32 @get_shared(i32 %other)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %value)
  br label %end
end:
  ret void
}
