; Without `hwdiv`, the remainder is the second result of a library call.
; $ code divide -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > divide:
; > 	push	{r4, lr}
; > 	bl	__aeabi_idivmod
; > 	mov	r0, r1
; > 	pop	{r4, pc}
; $ code divide -mtriple=thumbv7-linux-gnueabihf -relocation-model=pic -mcpu=cortex-a15
; > divide:
; > 	sdiv	r3, r0, r1
; > 	mls	r0, r3, r1, r0
; > 	bx	lr
; $ code divide -mtriple=thumbv7-linux-gnueabihf -relocation-model=pic -mcpu=cortex-a15 -mattr=-hwdiv,-vfp4
; > divide:
; > 	push	{r4, lr}
; > 	bl	__aeabi_idivmod
; > 	mov	r0, r1
; > 	pop	{r4, pc}
define i32 @divide(i32 %a, i32 %b) {
  %r = srem i32 %a, %b
  ret i32 %r
}

; A function's own features count, unless -mattr takes them away.
; $ code fused -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > fused:
; > 	vmov.f64	d7, d0
; > 	vmov.f64	d0, d2
; > 	vfma.f64	d0, d7, d1
; > 	bx	lr
; $ code fused -mtriple=thumbv7-linux-gnueabihf -relocation-model=pic -mcpu=cortex-a15
; > fused:
; > 	vmov.f64	d7, d0
; > 	vmov.f64	d0, d2
; > 	vfma.f64	d0, d7, d1
; > 	bx	lr
; $ code fused -mtriple=thumbv7-linux-gnueabihf -relocation-model=pic -mcpu=cortex-a15 -mattr=-hwdiv,-vfp4
; > fused:
; > 	vmov.f64	d7, d0
; > 	vmov.f64	d0, d2
; > 	vmla.f64	d0, d7, d1
; > 	bx	lr
define double @fused(double %a, double %b, double %c) "target-features"="+vfp4d16" {
  %r = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %r
}

; The last float fills the gap before the double, and the `i64` skips r1.
; $ code places -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > places:
; > 	strd	r2, r3, [r0, #0]
; > 	vmov.f32	s0, s1
; > 	bx	lr
define float @places(float %a, double %b, float %c, ptr %p, i64 %n) {
  store i64 %n, ptr %p
  ret float %c
}

; A pair of words must be aligned, and so must a float.
; $ code unaligned -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > unaligned:
; > 	ldr	r1, [r0, #0]
; > 	ldr.w	r12, [r0, #4]
; > 	vmov	d0, r1, r12
; > 	str	r2, [r0, #0]
; > 	str	r3, [r0, #4]
; > 	bx	lr
define double @unaligned(ptr %p, i64 %n) {
  %d = load double, ptr %p, align 1
  store i64 %n, ptr %p, align 2
  ret double %d
}

; A 64-bit sum passes its carry in the flags.
; $ code carry -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > carry:
; > 	adds	r0, r0, r2
; > 	adcs	r1, r3
; > 	bx	lr
define i64 @carry(i64 %a, i64 %b) {
  %r = add i64 %a, %b
  ret i64 %r
}

; The step joins the store, and the subtraction sets the flags for a short branch.
; $ code clear -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > clear:
; > 	cbz	r1, .LBB5_1
; > .LBB5_2:
; > 	strb	r2, [r0], #1
; > 	subs	r1, #1
; > 	bne.n	.LBB5_2
; > .LBB5_1:
; > 	bx	lr
define void @clear(ptr %start, i32 %count, i8 %byte) {
entry:
  %none = icmp eq i32 %count, 0
  br i1 %none, label %end, label %loop
loop:
  %p = phi ptr [%start, %entry], [%next, %loop]
  %n = phi i32 [%count, %entry], [%less, %loop]
  store i8 %byte, ptr %p
  %next = getelementptr i8, ptr %p, i32 1
  %less = add i32 %n, -1
  %done = icmp eq i32 %less, 0
  br i1 %done, label %end, label %loop
end:
  ret void
}

; A select is a conditional move in an IT block.
; $ code least -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > least:
; > 	mov	r3, r0
; > 	mov	r0, r1
; > 	cmp	r3, r1
; > 	it	lt
; > 	movlt	r0, r3
; > 	bx	lr
define i32 @least(i32 %a, i32 %b) {
  %r = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  ret i32 %r
}

@elsewhere = external global i32

; A switch is a table of bytes, and an address is loaded from a literal.
; $ code table -mtriple=armv7-linux-gnueabihf -relocation-model=pic
; > table:
; > 	cmp	r0, #7
; > 	bhi.n	.LBB7_1
; > .LBB7_5:
; > 	tbb	[pc, r0]
; > .LJTI7_5:
; > .LBB7_2:
; > 	movs	r3, #1
; > 	ldr.n	r2, .Ltmp7_1
; > 	add	r2, pc
; > 	ldr	r2, [r2, #0]
; > 	str	r3, [r2, #0]
; > .LBB7_1:
; > 	bx	lr
; > .LBB7_3:
; > 	movs	r3, #2
; > 	str	r3, [r1, #0]
; > 	bx	lr
; > .LBB7_4:
; > 	movs	r3, #3
; > 	str	r3, [r1, #0]
; > 	bx	lr
; > .LBB7_6:
; > .Ltmp7_1:
define void @table(i32 %n, ptr %p) {
  switch i32 %n, label %end [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %a
                              i32 4, label %b  i32 5, label %c  i32 6, label %a  i32 7, label %b ]
a:
  store i32 1, ptr @elsewhere
  br label %end
b:
  store i32 2, ptr %p
  br label %end
c:
  store i32 3, ptr %p
  br label %end
end:
  ret void
}
