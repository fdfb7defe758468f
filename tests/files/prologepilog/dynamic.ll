; Beside a dynamic alloca, locals are at offsets that one instruction reaches: above x29, or above r6.
; $ code -mtriple=aarch64
; > dynamic:
; > 	sub	sp, sp, #800
; > 	stp	x29, x30, [sp, #-16]!
; > 	mov	x29, sp
; > 	mov	x8, sp
; > 	sub	x8, x8, w0, uxtw
; > 	and	x0, x8, #0xfffffffffffffff0
; > 	mov	sp, x0
; > 	bl	use
; > 	ldr	w0, [x29, #96]
; > 	mov	sp, x29
; > 	ldp	x29, x30, [sp], #16
; > 	add	sp, sp, #800
; > 	ret
; $ code -mtriple=thumbv7-linux-gnueabihf
; > dynamic:
; > 	push	{r6, r7, lr}
; > 	add	r7, sp, #4
; > 	sub.w	sp, sp, #804
; > 	mov	r6, sp
; > 	mov	r3, sp
; > 	subs	r3, r3, r0
; > 	bic	r0, r3, #7
; > 	mov	sp, r0
; > 	bl	use
; > 	ldr	r0, [r6, #80]
; > 	subs	r7, #4
; > 	mov	sp, r7
; > 	pop	{r6, r7, pc}
declare void @use(ptr)

define i32 @dynamic(i32 %n) nounwind {
  %table = alloca [200 x i32]
  %buffer = alloca i8, i32 %n
  call void @use(ptr %buffer)
  %entry = getelementptr i32, ptr %table, i32 20
  %value = load volatile i32, ptr %entry
  ret i32 %value
}
