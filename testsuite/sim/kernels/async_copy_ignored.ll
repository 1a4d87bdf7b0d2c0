; A predicate in the place of the source's size says to ignore the source, however the predicate is spelled. A
; register that holds the same 0 or 1 is a size.
; launch: shared=512
; gives: [0 if i % 2 else 1023 for i in range(32)] + [1023 if i % 2 else 0 for i in range(32)]
; gives: [0 if i % 2 else 1023 for i in range(32)] + [255 if i % 2 else 0 for i in range(32)]
define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %me = call i32 @thread()
  %to = call i32 @shared_address(i32 %me)
  %odd = trunc i32 %me to i1
  %size = and i32 %me, 1
  call void asm sideeffect "{ .reg .pred p; .reg .b32 word; .reg .b64 to;
      setp.ne.b32 p, $3, 0;
      cp.async.ca.shared.global [$0], [$1 + 4092], 4, $2;
      cp.async.ca.shared.global [$0 + 128], [$1 + 4092], 4, !$2;
      cp.async.ca.shared.global [$0 + 256], [$1 + 4092], 4, p;
      cp.async.ca.shared.global [$0 + 384], [$1 + 4092], 4, $3;
      cp.async.wait_all;
      mad.wide.u32 to, %tid.x, 4, $4;
      ld.shared.b32 word, [$0];       st.global.b32 [to], word;
      ld.shared.b32 word, [$0 + 128]; st.global.b32 [to + 128], word;
      ld.shared.b32 word, [$0 + 256]; st.global.b32 [to + 256], word;
      ld.shared.b32 word, [$0 + 384]; st.global.b32 [to + 384], word; }",
      "r,l,b,r,l"(i32 %to, ptr addrspace(1) %in, i1 %odd, i32 %size, ptr addrspace(1) %out)
  ret void
}
