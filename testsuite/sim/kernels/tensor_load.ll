; A box that overhangs the tensor is filled with zeros, and arrives swizzled.
; launch: threads=256 shared=1032 maps=2
; gives: [(32 * (r - 1) + c + 4) * (1 <= r < 7 and c < 16) for r in range(8) for c in (x ^ 4 * r for x in range(32))]
; with `[$1], 1024` as `[$1], 2048`: deadlock: .* expects more bytes than were copied
; with `[$1], 1024` as `[$1], 512`: deadlock: .* expects fewer bytes than were copied
; with `%full, i32 0` as `%full, i32 1`: race: .* a bulk copy
; with `{4, -1}` as `{2, -1}`: misaligned: misaligned bulk copy
; with `ptr %in_map, i32` as `ptr addrspace(1) %in, i32`: illegal: the tensor map
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out,
                               ptr byval([128 x i8]) align 64 %in_map, ptr byval([128 x i8]) align 64 %out_map) {
  %me = call i32 @thread()
  %first = call i1 @is_thread(i32 0)
  %tile = call i32 @shared_address(i32 0)
  %full = call i32 @shared_address(i32 256)
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %in_map)
  call void asm sideeffect "@$0 mbarrier.init.shared::cta.b64 [$1], 1;", "b,r"(i1 %first, i32 %full)  ; without it: race: .* not initialised
  call void @barrier()
  call void asm sideeffect "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 1024;", "b,r"(i1 %first, i32 %full)  ; without it: deadlock: .* lacks arrivals
  call void asm sideeffect "@$0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [$1], [$2, {4, -1}], [$3];", "b,r,l,r"(i1 %first, i32 %tile, ptr %in_map, i32 %full)
  call void @wait_for_phase(i32 %full, i32 0)  ; without it: race: .* a bulk copy
  %value = call i32 @get_shared(i32 %me)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %value)
  ret void
}
