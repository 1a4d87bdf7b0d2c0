; Each thread copies four words. The source's descriptor ends after 10 words, and the destination's after 13.
; Then each adds 1.0 to word 12, or tries to add it to a word that is out of range.
; launch: target=gfx1100
; gives: [*range(10), 0, 0, 0x41800000]
; with `i32 40)` as `i32 8000)`: bounds: out-of-bounds load of 16 bytes
; with `i32 u0x31027000` as `i32 u0x27000`: illegal: the descriptor of a buffer load is not that of a raw buffer
; with `i32 48, i32 52` as `i32 46, i32 52`: misaligned: misaligned atomic
define <4 x i32> @descriptor(ptr addrspace(1) %base, i32 %extent) {
  %address = ptrtoint ptr addrspace(1) %base to i64
  %halves = bitcast i64 %address to <2 x i32>
  %rest = insertelement <2 x i32> <i32 0, i32 u0x31027000>, i32 %extent, i32 0
  %whole = shufflevector <2 x i32> %halves, <2 x i32> %rest, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  ret <4 x i32> %whole
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %source = call <4 x i32> @descriptor(ptr addrspace(1) %in, i32 40)
  %destination = call <4 x i32> @descriptor(ptr addrspace(1) %out, i32 52)
  %offset = mul i32 %me, 16
  %is_last = icmp eq i32 %me, 31
  %from = select i1 %is_last, i32 4096, i32 %offset
  %words = call <4 x i32> @llvm.amdgcn.raw.buffer.load(<4 x i32> %source, i32 %from, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store(<4 x i32> %words, <4 x i32> %destination, i32 %offset, i32 0, i32 0)
  call void @llvm.amdgcn.wave.barrier()
  %is_odd = trunc i32 %me to i1
  %to = select i1 %is_odd, i32 48, i32 52
  call float @llvm.amdgcn.raw.buffer.atomic.fadd(float 1.0, <4 x i32> %destination, i32 %to, i32 0, i32 0)
  ret void
}
