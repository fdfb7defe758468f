; Finding a thread's variable calls the dynamic linker, which changes x30. So the early exit needs the frame too.
; $ code f -mtriple=aarch64-linux-gnu -relocation-model=pic
; > f:
; > 	str	x30, [sp, #-16]!
; > 	mrs	x8, tpidr_el0
; > 	adrp	x0, :tlsdesc:flag
; > 	ldr	x1, [x0, :tlsdesc_lo12:flag]
; > 	add	x0, x0, :tlsdesc_lo12:flag
; > 	blr	x1
; > 	ldr	w8, [x8, x0]
; > 	cbz	w8, .LBB0_1
; > .LBB0_2:
; > 	bl	work
; > 	mov	w0, #1
; > 	ldr	x30, [sp], #16
; > 	ret
; > .LBB0_1:
; > 	mov	w0, #0
; > 	ldr	x30, [sp], #16
; > 	ret
@flag = thread_local global i32 0

declare void @work()

define i32 @f() nounwind {
  %flag = load i32, ptr @flag
  %is_clear = icmp eq i32 %flag, 0
  br i1 %is_clear, label %early, label %rest
rest:
  call void @work()
  ret i32 1
early:
  ret i32 0
}
