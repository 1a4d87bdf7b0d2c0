; A failure names its place, its program and its thread.
; launch: grid=3
; gives: []
; with `%number, 96` as `%number, 69`: assert: assertion failed: too far\nexample.tk:12:5, program 2, thread 5\n
; with `i32 @program()` as `i32 @llvm.nvvm.read.ptx.sreg.envreg3()`: unsupported: .* '%envreg3'\nexample.tk:10:9,
; with `i32 @program()` as `i32 @elsewhere()`: unsupported: the simulator does not model elsewhere
@message = private constant [8 x i8] c"too far\00"
declare void @__assertfail(ptr, ptr, i32, ptr, i64)
declare i32 @elsewhere()

define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) !dbg !3 {
  %me = call i32 @thread()
  %program = call i32 @program(), !dbg !DILocation(line: 10, column: 9, scope: !3)
  %start = mul i32 %program, 32
  %number = add i32 %start, %me
  %bad = icmp eq i32 %number, 96
  br i1 %bad, label %fail, label %end
fail:
  call void @__assertfail(ptr @message, ptr null, i32 0, ptr null, i64 1), !dbg !DILocation(line: 12, column: 5, scope: !3)
  unreachable
end:
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "example.tk", directory: "")
!3 = distinct !DISubprogram(name: "kernel", file: !2, type: !DISubroutineType(types: !{}), unit: !1, spFlags: DISPFlagDefinition)
