; Short-hands for AMD's targets.

define i32 @thread() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %id
}

; Each result has a word for each of 64 threads.
define void @set_result(ptr addrspace(1) %out, i32 %number, i32 %value) {
  %me = call i32 @thread()
  %start = mul i32 %number, 64
  %index = add i32 %start, %me
  call void @set(ptr addrspace(1) %out, i32 %index, i32 %value)
  ret void
}
