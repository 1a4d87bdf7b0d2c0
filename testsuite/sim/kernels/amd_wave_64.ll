; Exchanges in a wave of 64. A lane that a DPP does not write keeps 99.
; launch: target=gfx942 threads=64
; gives: [63 - i for i in range(64)]
; gives: [i ^ 16 for i in range(64)]
; gives: [i & 56 | 3 for i in range(64)]
; gives: [i ^ 3 for i in range(64)]
; gives: [i ^ 1 for i in range(64)]
; gives: [i - 2 if i % 16 >= 2 else 99 for i in range(64)]
; gives: [i + 3 if i % 16 < 13 else 0 for i in range(64)]
; gives: [i // 16 * 16 + (i - 1) % 16 if i % 16 < 8 else 99 for i in range(64)]
; gives: [i ^ 15 for i in range(64)]
; gives: [i ^ 7 for i in range(64)]
; gives: [99] * 16 + [15] * 16 + [99] * 16 + [47] * 16
; gives: [99] * 32 + [31] * 32
; gives: [99, *range(63)]
; gives: [40] * 64
; gives: list(range(64))
; with `i32 322, i32 10` as `i32 353, i32 10`: illegal: gfx942 has no DPP control 0x161
; with `(i32 %me, i32 40)` as `(i32 %me, i32 %me)`: illegal: the lanes of a wave give readlane different values
; with `ds.bpermute(i32 %address, i32 %me)` as `permlane16(i32 0, i32 %me, i32 0, i32 0, i1 0, i1 0)`: unsupported: gfx942 has no instruction for
; with `ds.bpermute(` as `ds.permute(`: unsupported: the simulator does not model llvm.amdgcn.ds.permute
define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %mirrored = sub i32 127, %me
  %address = shl i32 %mirrored, 2
  %below = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %r0 = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %me)
  call void @set_result(ptr addrspace(1) %out, i32 0, i32 %r0)
  %r1 = call i32 @llvm.amdgcn.ds.swizzle(i32 %me, i32 16415)
  call void @set_result(ptr addrspace(1) %out, i32 1, i32 %r1)
  %r2 = call i32 @llvm.amdgcn.ds.swizzle(i32 %me, i32 120)
  call void @set_result(ptr addrspace(1) %out, i32 2, i32 %r2)
  %r3 = call i32 @llvm.amdgcn.ds.swizzle(i32 %me, i32 32795)
  call void @set_result(ptr addrspace(1) %out, i32 3, i32 %r3)
  %r4 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 177, i32 15, i32 15, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 4, i32 %r4)
  %r5 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 274, i32 15, i32 15, i1 0)
  call void @set_result(ptr addrspace(1) %out, i32 5, i32 %r5)
  %r6 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 259, i32 15, i32 15, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 6, i32 %r6)
  %r7 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 289, i32 15, i32 3, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 7, i32 %r7)
  %r8 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 320, i32 15, i32 15, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 8, i32 %r8)
  %r9 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 321, i32 15, i32 15, i1 1)
  call void @set_result(ptr addrspace(1) %out, i32 9, i32 %r9)
  %r10 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 322, i32 10, i32 15, i1 0)
  call void @set_result(ptr addrspace(1) %out, i32 10, i32 %r10)
  %r11 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 323, i32 12, i32 15, i1 0)
  call void @set_result(ptr addrspace(1) %out, i32 11, i32 %r11)
  %r12 = call i32 @llvm.amdgcn.update.dpp(i32 99, i32 %me, i32 312, i32 15, i32 15, i1 0)
  call void @set_result(ptr addrspace(1) %out, i32 12, i32 %r12)
  %r13 = call i32 @llvm.amdgcn.readlane(i32 %me, i32 40)
  call void @set_result(ptr addrspace(1) %out, i32 13, i32 %r13)
  %r14 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %below)
  call void @set_result(ptr addrspace(1) %out, i32 14, i32 %r14)
  ret void
}
