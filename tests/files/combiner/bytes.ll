; Neighbouring bytes are loaded at once, but not across a store, nor if they are volatile.
; $ code -mtriple=aarch64
; > little:
; > 	ldrh	w0, [x0]
; > 	ret
; > big:
; > 	ldr	w8, [x0]
; > 	rev	w0, w8
; > 	ret
; > big_half:
; > 	ldrh	w8, [x0]
; > 	rev16	w0, w8
; > 	ret
; > store_between:
; > 	ldrb	w8, [x0]
; > 	mov	w9, #1
; > 	strb	w9, [x1]
; > 	ldrb	w9, [x0, #1]
; > 	orr	w0, w8, w9, lsl #8
; > 	ret
; > device:
; > 	ldrb	w8, [x0]
; > 	ldrb	w9, [x0, #1]
; > 	orr	w0, w8, w9, lsl #8
; > 	ret
; $ code -mtriple=thumbv7-linux-gnueabihf
; > little:
; > 	ldrh	r0, [r0, #0]
; > 	bx	lr
; > big:
; > 	ldr	r3, [r0, #0]
; > 	rev	r0, r3
; > 	bx	lr
; > big_half:
; > 	ldrh	r3, [r0, #0]
; > 	rev16	r0, r3
; > 	bx	lr
; > store_between:
; > 	ldrb	r3, [r0, #0]
; > 	movs	r2, #1
; > 	strb	r2, [r1, #0]
; > 	ldrb	r2, [r0, #1]
; > 	orr.w	r0, r3, r2, lsl #8
; > 	bx	lr
; > device:
; > 	ldrb	r3, [r0, #0]
; > 	ldrb	r2, [r0, #1]
; > 	orr.w	r0, r3, r2, lsl #8
; > 	bx	lr
define i32 @little(ptr %p, ptr %q) nounwind {
  %p0 = getelementptr i8, ptr %p, i32 0
  %b0 = load i8, ptr %p0
  %w0 = zext i8 %b0 to i32
  %p1 = getelementptr i8, ptr %p, i32 1
  %b1 = load i8, ptr %p1
  %w1 = zext i8 %b1 to i32
  %s1 = shl i32 %w1, 8
  %o1 = or i32 %w0, %s1
  ret i32 %o1
}

define i32 @big(ptr %p, ptr %q) nounwind {
  %p0 = getelementptr i8, ptr %p, i32 0
  %b0 = load i8, ptr %p0
  %w0 = zext i8 %b0 to i32
  %s0 = shl i32 %w0, 24
  %p1 = getelementptr i8, ptr %p, i32 1
  %b1 = load i8, ptr %p1
  %w1 = zext i8 %b1 to i32
  %s1 = shl i32 %w1, 16
  %p2 = getelementptr i8, ptr %p, i32 2
  %b2 = load i8, ptr %p2
  %w2 = zext i8 %b2 to i32
  %s2 = shl i32 %w2, 8
  %p3 = getelementptr i8, ptr %p, i32 3
  %b3 = load i8, ptr %p3
  %w3 = zext i8 %b3 to i32
  %o1 = or i32 %s0, %s1
  %o2 = or i32 %o1, %s2
  %o3 = or i32 %o2, %w3
  ret i32 %o3
}

define i32 @big_half(ptr %p, ptr %q) nounwind {
  %p0 = getelementptr i8, ptr %p, i32 0
  %b0 = load i8, ptr %p0
  %w0 = zext i8 %b0 to i32
  %s0 = shl i32 %w0, 8
  %p1 = getelementptr i8, ptr %p, i32 1
  %b1 = load i8, ptr %p1
  %w1 = zext i8 %b1 to i32
  %o1 = or i32 %s0, %w1
  ret i32 %o1
}

define i32 @store_between(ptr %p, ptr %q) nounwind {
  %p0 = getelementptr i8, ptr %p, i32 0
  %b0 = load i8, ptr %p0
  %w0 = zext i8 %b0 to i32
  store i8 1, ptr %q
  %p1 = getelementptr i8, ptr %p, i32 1
  %b1 = load i8, ptr %p1
  %w1 = zext i8 %b1 to i32
  %s1 = shl i32 %w1, 8
  %o1 = or i32 %w0, %s1
  ret i32 %o1
}

define i32 @device(ptr %p, ptr %q) nounwind {
  %p0 = getelementptr i8, ptr %p, i32 0
  %b0 = load volatile i8, ptr %p0
  %w0 = zext i8 %b0 to i32
  %p1 = getelementptr i8, ptr %p, i32 1
  %b1 = load volatile i8, ptr %p1
  %w1 = zext i8 %b1 to i32
  %s1 = shl i32 %w1, 8
  %o1 = or i32 %w0, %s1
  ret i32 %o1
}
