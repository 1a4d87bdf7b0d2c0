; Shuffles in segments of 8 lanes, a ballot, a reduction, an election and a barrier that counts.
; gives: [i + 2 * (i % 8 < 6) for i in range(32)] + [i & 24 | 3 for i in range(32)] + [0xAAAAAAAA, 496, 16, 1]
; with `redux.sync.add(i32 %me, i32 -1)` as `redux.sync.add(i32 %me, i32 1)`: illegal: lane \d+ is not in its own
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %down = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %me, i32 2, i32 6175)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %down)
  %third = call i32 asm sideeffect "shfl.sync.idx.b32 $0, $1, $2, 0x181f, -1;", "=r,r,n"(i32 %me, i32 3)
  %later = add i32 %me, 32
  call void @set(ptr addrspace(1) %out, i32 %later, i32 %third)
  %odd = trunc i32 %me to i1
  %ballot = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %odd)
  call void @set(ptr addrspace(1) %out, i32 64, i32 %ballot)
  %sum = call i32 @llvm.nvvm.redux.sync.add(i32 %me, i32 -1)
  call void @set(ptr addrspace(1) %out, i32 65, i32 %sum)
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 %odd)
  call void @set(ptr addrspace(1) %out, i32 66, i32 %count)
  call void asm sideeffect "{ .reg .pred p; elect.sync _|p, -1; @p red.global.add.u32 [$0 + 268], 1; }", "l"(ptr addrspace(1) %out)
  ret void
}
