; The first program of each pair loads a box for both; each then tells the other that it has read it.
; launch: shared=1040 maps=2 grid=4 cluster=2
; gives: [i * (i < 20) for i in range(32)] * 4
; with `grid=4` as `grid=3`: illegal: .* does not divide into clusters of 2
; with `i16 3` as `i16 1`: deadlock: .* expects more bytes
; with `xor i32 %rank, 1` as `xor i32 %rank, 2`: illegal: mapa names program
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out,
                               ptr byval([128 x i8]) align 64 %in_map, ptr byval([128 x i8]) align 64 %out_map) {
  %me = call i32 @thread()
  %first = call i1 @is_thread(i32 0)
  %rank = call i32 asm "mov.u32 $0, %cluster_ctarank;", "=r"()
  %tile = call i32 @shared_address(i32 0)
  %full = call i32 @shared_address(i32 256)
  %empty = call i32 @shared_address(i32 258)
  call void asm sideeffect "@$0 mbarrier.init.shared::cta.b64 [$1], 1; @$0 mbarrier.init.shared::cta.b64 [$2], 32;", "b,r,r"(i1 %first, i32 %full, i32 %empty)
  call void asm sideeffect "fence.mbarrier_init.release.cluster;", ""()
  call void @barrier()
  call void asm sideeffect "barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;", ""()  ; without it: race
  call void asm sideeffect "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 1024;", "b,r"(i1 %first, i32 %full)
  %both = or i32 %me, %rank
  %loads = icmp eq i32 %both, 0
  call void asm sideeffect "@$0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [$1], [$2, {0, 0}], [$3], $4;", "b,r,l,r,h"(i1 %loads, i32 %tile, ptr %in_map, i32 %full, i16 3)
  call void @wait_for_phase(i32 %full, i32 0)
  %value = call i32 @get_shared(i32 %me)
  %peer = xor i32 %rank, 1
  %remote = call i32 asm "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r"(i32 %empty, i32 %peer)
  call void asm sideeffect "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [$0];", "r"(i32 %remote)
  call void @wait_for_phase(i32 %empty, i32 0)  ; without it: race: .* which has ended
  %program = call i32 @program()
  %start = mul i32 %program, 32
  %index = add i32 %start, %me
  call void @set(ptr addrspace(1) %out, i32 %index, i32 %value)
  ret void
}
