; Short-hands for NVIDIA's targets.

define i32 @thread() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %id
}

define i32 @program() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %id
}

define void @barrier() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define void @wait_for_phase(i32 %mbarrier, i32 %parity) {
  call void asm sideeffect "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; @!done bra again; }", "r,r"(i32 %mbarrier, i32 %parity)
  ret void
}
