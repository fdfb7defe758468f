; $ minillc -mtriple=aarch64-linux-gnu -relocation-model=pic -filetype=obj $FILE -o own.o && machine aarch64 && run own.o
; LLVM 16 has typed pointers, and constant expressions that later versions lack.
@cell = global i32 1, align 4
@missing = extern_weak global i32

define i32 @main() {
  %one = load i32, i32* select (i1 icmp eq (i32* @missing, i32* null), i32* @cell, i32* @missing)
  %zero = add i32 and (i32 ptrtoint (i32* @cell to i32), i32 3), zext (i1 icmp ult (i32* @cell, i32* @missing) to i32)
  %also = add i32 %zero, lshr (i32 or (i32 ptrtoint (i32* @missing to i32), i32 4), i32 2)
  %wrong = sub i32 %one, %also
  ret i32 %wrong
}
