; Exchanges in two waves of 32.
; launch: target=gfx1100 threads=64
; gives: [i ^ 31 for i in range(64)]
; gives: [i ^ 16 for i in range(64)]
; gives: [i ^ 15 for i in range(64)]
; gives: [i ^ 5 for i in range(64)]
; gives: [i // 16 * 16 + 2 for i in range(64)]
; gives: [0] * 32 + [32] * 32
; gives: [0xFFFFFFFF] * 32 + [7] * 32
; with `i32 357,` as `i32 322,`: illegal: gfx1100 has no DPP control 0x142
define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %mirrored = sub i32 63, %me
  %address = shl i32 %mirrored, 2
  %is_low = icmp ult i32 %me, 35
  %r0 = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %me)
  call void @set_result(ptr addrspace(1) %out, i32 0, i32 %r0)
  %r1 = call i32 @llvm.amdgcn.permlanex16(i32 0, i32 %me, i32 u0x76543210, i32 u0xfedcba98, i1 0, i1 0)
  call void @set_result(ptr addrspace(1) %out, i32 1, i32 %r1)
  %r2 = call i32 @llvm.amdgcn.permlane16(i32 0, i32 %me, i32 u0x89abcdef, i32 u0x01234567, i1 0, i1 0)
  call void @set_result(ptr addrspace(1) %out, i32 2, i32 %r2)
  %r3 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 357, i32 15, i32 15, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 3, i32 %r3)
  %r4 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 338, i32 15, i32 15, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 4, i32 %r4)
  %r5 = call i32 @llvm.amdgcn.readfirstlane(i32 %me)
  call void @set_result(ptr addrspace(1) %out, i32 5, i32 %r5)
  %r6 = call i32 @llvm.amdgcn.ballot(i1 %is_low)
  call void @set_result(ptr addrspace(1) %out, i32 6, i32 %r6)
  ret void
}
