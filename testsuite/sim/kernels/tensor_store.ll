; A box is unswizzled and clipped to the tensor, and then its buffer is used again.
; launch: threads=256 shared=1024 maps=2
; gives: [(32 * r + c ^ 4 * r) * (c < 20) for r in range(6) for c in range(32)]
; with `{0, 0}` as `{0, -1}`: illegal: .* negative coordinate
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out,
                               ptr byval([128 x i8]) align 64 %in_map, ptr byval([128 x i8]) align 64 %out_map) {
  %me = call i32 @thread()
  %first = call i1 @is_thread(i32 0)
  %tile = call i32 @shared_address(i32 0)
  call void @set_shared(i32 %me, i32 %me)
  call void asm sideeffect "fence.proxy.async.shared::cta;", ""()  ; without it: race: .* a proxy fence is missing
  call void @barrier()  ; without it: race: .* a barrier is missing
  call void asm sideeffect "@$0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [$1, {0, 0}], [$2];", "b,l,r"(i1 %first, ptr %out_map, i32 %tile)
  call void asm sideeffect "cp.async.bulk.commit_group;", ""()
  call void asm sideeffect "cp.async.bulk.wait_group.read 0;", ""()  ; without it: race: .* a wait
  call void @barrier()  ; without it: race: .* asynchronous read
  call void @set_shared(i32 %me, i32 999)
  ret void
}
