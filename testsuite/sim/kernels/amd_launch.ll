; Each program reads the grid's extent from the hidden arguments, by way of private memory.
; launch: target=gfx1201 grid=5
; gives: [5, 6, 7, 8, 9]
; with `ptr addrspace(5) %local, i32 0` as `ptr addrspace(5) %local, i32 100000000`: bounds: out-of-bounds load
; with `call i32 @llvm.amdgcn.workgroup.id.x()` as `call i32 asm "v_mov_b32 $0, 0", "=v"()`: unsupported: .* inline assembly
define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %local = alloca i32, addrspace(5)
  %program = call i32 @llvm.amdgcn.workgroup.id.x()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %hidden, !invariant.load !{}
  store i32 %count, ptr addrspace(5) %local
  %place = getelementptr i32, ptr addrspace(5) %local, i32 0
  %kept = load i32, ptr addrspace(5) %place
  %sum = add i32 %kept, %program
  call void @set(ptr addrspace(1) %out, i32 %program, i32 %sum)
  ret void
}
