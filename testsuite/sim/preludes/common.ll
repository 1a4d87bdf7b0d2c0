; Short-hands that follow every test kernel. Indices count 32-bit words.

@shared_memory = external addrspace(3) global [0 x i8], align 1024

define i1 @is_thread(i32 %wanted) {
  %id = call i32 @thread()
  %same = icmp eq i32 %id, %wanted
  ret i1 %same
}

define i32 @shared_address(i32 %index) {
  %pointer = getelementptr i32, ptr addrspace(3) @shared_memory, i32 %index
  %address = ptrtoint ptr addrspace(3) %pointer to i32
  ret i32 %address
}

define i32 @get_shared(i32 %index) {
  %pointer = getelementptr i32, ptr addrspace(3) @shared_memory, i32 %index
  %value = load i32, ptr addrspace(3) %pointer
  ret i32 %value
}

define void @set_shared(i32 %index, i32 %value) {
  %pointer = getelementptr i32, ptr addrspace(3) @shared_memory, i32 %index
  store i32 %value, ptr addrspace(3) %pointer
  ret void
}

define void @set(ptr addrspace(1) %buffer, i32 %index, i32 %value) {
  %pointer = getelementptr i32, ptr addrspace(1) %buffer, i32 %index
  store i32 %value, ptr addrspace(1) %pointer
  ret void
}
