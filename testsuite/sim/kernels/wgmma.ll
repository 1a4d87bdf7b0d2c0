; Word `i` of shared memory is the float `i` plus a fraction that tf32 drops. With no swizzle, A is its 64 rows of 8 in
; blocks of 8 by 4, and B is A's first 8 rows, transposed. The buffer is then used again.
; launch: threads=128 shared=2048
; gives: [sum((r // 8 * 64 + r % 8 * 4 + k) * (c * 4 + k) for k in (0, 1, 2, 3, 32, 33, 34, 35)) for r in range(64) for c in range(8)]
; with `wait_group.sync.aligned 0` as `wait_group.sync.aligned 1`: race: (?=.*a store)(?=.*an asynchronous read)
; with `, 68720001024` as `, 137439477760`: bounds: out-of-bounds wgmma operand read
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %me = call i32 @thread()
  br label %fill
fill:
  %i = phi i32 [%me, %entry], [%next, %fill]
  %float = uitofp i32 %i to float
  %bits = bitcast float %float to i32
  %blurred = or i32 %bits, 8191
  call void @set_shared(i32 %i, i32 %blurred)
  %next = add i32 %i, 128
  %more = icmp ult i32 %next, 512
  br i1 %more, label %fill, label %multiply
multiply:
  call void asm sideeffect "fence.proxy.async;", ""()  ; without it: race: .* a proxy fence is missing
  call void @barrier()  ; without it: race: (?=.*a store)(?=.*an asynchronous read)
  %address = call i32 @shared_address(i32 0)
  %field = lshr i32 %address, 4
  %start = zext i32 %field to i64
  %descriptor = or i64 %start, 68720001024  ; 128 bytes to the next block along K, and 256 along M or N
  call void asm sideeffect "wgmma.fence.sync.aligned;", ""()  ; without it: race: .* before any wgmma.fence
  %issued = call {float, float, float, float} asm sideeffect "{ .reg .pred keep; setp.ne.b32 keep, $5, 0;
      wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {$0, $1, $2, $3}, $4, $4, keep, 1, 1; }", "=f,=f,=f,=f,l,r"(i64 %descriptor, i32 0)
  call void asm sideeffect "wgmma.commit_group.sync.aligned;", ""()  ; without it: race: (?=.*a store)(?=.*an asynchronous read)
  %early0 = extractvalue {float, float, float, float} %issued, 0
  %early1 = extractvalue {float, float, float, float} %issued, 1
  %early2 = extractvalue {float, float, float, float} %issued, 2
  %early3 = extractvalue {float, float, float, float} %issued, 3
  %d = call {float, float, float, float} asm sideeffect "wgmma.wait_group.sync.aligned 0;", "=f,=f,=f,=f,0,1,2,3"(float %early0, float %early1, float %early2, float %early3)
  call void @set_shared(i32 %me, i32 0)
  %d0 = extractvalue {float, float, float, float} %d, 0
  %d1 = extractvalue {float, float, float, float} %d, 1
  %d2 = extractvalue {float, float, float, float} %d, 2
  %d3 = extractvalue {float, float, float, float} %d, 3
  call void asm sideeffect "{ .reg .b32 n<4>, warp; .reg .b64 to;
      cvt.rni.s32.f32 n0, $0; cvt.rni.s32.f32 n1, $1; cvt.rni.s32.f32 n2, $2; cvt.rni.s32.f32 n3, $3;
      shr.u32 warp, %tid.x, 5; mad.wide.u32 to, warp, 512, $4; mad.wide.u32 to, %laneid, 8, to;
      st.global.v2.b32 [to], {n0, n1};
      st.global.v2.b32 [to + 256], {n2, n3}; }", "f,f,f,f,l"(float %d0, float %d1, float %d2, float %d3, ptr addrspace(1) %out)
  ret void
}
