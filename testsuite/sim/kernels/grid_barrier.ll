; No program can end until all have started.
; launch: grid=100
; gives: [3200]
; with `%seen, 3200` as `%seen, 3201`: deadlock: deadlock: this loop goes on and on
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  atomicrmw add ptr addrspace(1) %out, i32 1 monotonic
  br label %spin
spin:
  %seen = load volatile i32, ptr addrspace(1) %out
  %all = icmp eq i32 %seen, 3200
  br i1 %all, label %end, label %spin
end:
  ret void
}
