; Shared memory holds 16 by 32 bytes of A, where byte `i` is `i % 7`. B is A's first 8 rows, transposed.
; launch: shared=512
; gives: [sum((32 * r + k) % 7 * ((32 * c + k) % 7) for k in range(32)) + 5 for r in range(16) for c in range(8)]
; with `m16n8k32` as `m16n8k16`: unsupported: .* with these operands
; with `[$4];` as `[$4 + 8];`: (misaligned|bounds): .*ldmatrix
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %me = call i32 @thread()
  br label %fill
fill:
  %i = phi i32 [%me, %entry], [%next, %fill]
  %wide = urem i32 %i, 7
  %byte = trunc i32 %wide to i8
  %place = getelementptr i8, ptr addrspace(3) @shared_memory, i32 %i
  store i8 %byte, ptr addrspace(3) %place
  %next = add i32 %i, 32
  %more = icmp ult i32 %next, 512
  br i1 %more, label %fill, label %multiply
multiply:
  ; Lanes 0 to 15 name the left halves of the rows, and the rest the right halves.
  %word = call i32 asm "{ .reg .b32 row, half; and.b32 row, $1, 15; shr.u32 half, $1, 4; shl.b32 row, row, 3; mad.lo.u32 $0, half, 4, row; }", "=r,r"(i32 %me)
  %address = call i32 @shared_address(i32 %word)
  %a = call {i32, i32, i32, i32} asm sideeffect "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {$0, $1, $2, $3}, [$4];", "=r,=r,=r,=r,r"(i32 %address)
  %a0 = extractvalue {i32, i32, i32, i32} %a, 0
  %a1 = extractvalue {i32, i32, i32, i32} %a, 1
  %a2 = extractvalue {i32, i32, i32, i32} %a, 2
  %a3 = extractvalue {i32, i32, i32, i32} %a, 3
  %pair = mul i32 %me, 2
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %pair
  call void asm sideeffect "{ .reg .b32 d<4>;
      mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {d0, d1, d2, d3}, {$0, $1, $2, $3}, {$0, $2}, {5, 5, 5, 5};
      st.global.v2.b32 [$4 + 0], {d0, d1};
      st.global.v2.b32 [$4 + 256], {d2, d3}; }", "r,r,r,r,l"(i32 %a0, i32 %a1, i32 %a2, i32 %a3, ptr addrspace(1) %result)
  ret void
}
