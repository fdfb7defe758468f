; Fields far into an object share one base.
; $ code -mtriple=aarch64
; > far:
; > 	add	x8, x0, #17, lsl #12
; > 	ldr	w9, [x8, #368]
; > 	ldr	w8, [x8, #468]
; > 	add	w0, w9, w8
; > 	ret
; $ code -mtriple=thumbv7-linux-gnueabihf
; > far:
; > 	add.w	r3, r0, #69632
; > 	ldr.w	r2, [r3, #368]
; > 	ldr.w	r3, [r3, #468]
; > 	adds	r0, r2, r3
; > 	bx	lr
define i32 @far(ptr %p) nounwind {
  %first = getelementptr i8, ptr %p, i32 70000
  %second = getelementptr i8, ptr %p, i32 70100
  %a = load i32, ptr %first
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  ret i32 %sum
}
