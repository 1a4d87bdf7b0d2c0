; Each thread copies 8 bytes and 8 zeros; a later group stays in flight.
; launch: threads=64 shared=2048
; gives: [(63 - i) * (i % 4 > 1) for i in range(64)]
; with `wait_group 1` as `wait_group 2`: race: .* follows an asynchronous copy by thread \d+; a wait for it
; with `[$1], 16, 8` as `[$1 + 8], 16, 8`: misaligned: misaligned asynchronous copy
; with `[$1], 16, 8` as `[$1], 16, !$0`: unsupported: .* no predicate
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %word = mul i32 %me, 4
  %to = call i32 @shared_address(i32 %word)
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %word
  call void asm sideeffect "cp.async.cg.shared.global [$0], [$1], 16, 8;", "r,l"(i32 %to, ptr addrspace(1) %from)
  call void asm sideeffect "cp.async.commit_group;", ""()  ; without it: race: .* a wait for it
  call void asm sideeffect "cp.async.ca.shared.global [$0 + 1024], [$1], 4;", "r,l"(i32 %to, ptr addrspace(1) %from)
  call void @llvm.nvvm.cp.async.commit.group()
  call void asm sideeffect "cp.async.wait_group 1;", ""()
  call void @barrier()  ; without it: race: (?=.*a load)(?=.*an asynchronous copy).* a barrier
  %mirror = sub i32 63, %me
  %value = call i32 @get_shared(i32 %mirror)
  call void @set(ptr addrspace(1) %out, i32 %me, i32 %value)
  ret void
}
