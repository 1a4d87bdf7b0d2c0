; One warp hands values to another, while a third has already ended.
; launch: threads=96 shared=128
; gives: list(range(32))
; with `bar.sync 1, 64` as `bar.sync 2, 64`: deadlock: deadlock: thread \d+ waits for a barrier
; with `bar.sync 1, 64` as `bar.sync 1, 96`: (illegal: .* different thread counts|deadlock)
; with `bar.sync 1, 64` as `bar.sync 16, 64`: illegal: there is no barrier 16
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %lane = and i32 %me, 31
  %warp = lshr i32 %me, 5
  switch i32 %warp, label %end [i32 0, label %produce  i32 1, label %consume]
produce:
  call void @set_shared(i32 %lane, i32 %lane)
  call void @llvm.nvvm.barrier.cta.arrive.aligned.count(i32 1, i32 64)  ; without it: deadlock
  br label %end
consume:
  call void asm sideeffect "bar.sync 1, 64;", ""()  ; without it: race
  %value = call i32 @get_shared(i32 %lane)
  call void @set(ptr addrspace(1) %out, i32 %lane, i32 %value)
  br label %end
end:
  ret void
}
