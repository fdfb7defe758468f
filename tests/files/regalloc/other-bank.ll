; The constant is made in an integer register, and passed in a floating-point one. It does not stay in a register across
; the call, and the instruction that made it cannot make it there.
; $ for name in aarch64 arm; do machine $name; \
;     minillc -mtriple=$triple -relocation-model=pic -filetype=obj $FILE -o own.o; run own.o; \
;   done
@seen = internal global half 0xH0000

define internal void @keep(half %x) noinline {
  store volatile half %x, ptr @seen
  ret void
}

define i32 @main() {
  call void @keep(half 0xH5140)
  %x = load volatile half, ptr @seen
  %differs = fcmp une half %x, 0xH5140
  %status = zext i1 %differs to i32
  ret i32 %status
}
