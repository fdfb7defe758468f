; A wide vector is done in two registers, and a comparison stays a mask.
; $ code wide -mtriple=aarch64
; > wide:
; > 	ldp	q18, q19, [x0]
; > 	ldp	q20, q21, [x1]
; > 	cmgt	v16.4s, v20.4s, v18.4s
; > 	cmgt	v17.4s, v21.4s, v19.4s
; > 	add	v18.4s, v18.4s, v20.4s
; > 	add	v19.4s, v19.4s, v21.4s
; > 	bsl	v16.16b, v18.16b, v20.16b
; > 	bsl	v17.16b, v19.16b, v21.16b
; > 	stp	q16, q17, [x0]
; > 	ret
define void @wide(ptr %p, ptr %q) {
  %a = load <8 x i32>, ptr %p
  %b = load <8 x i32>, ptr %q
  %less = icmp slt <8 x i32> %a, %b
  %sum = add <8 x i32> %a, %b
  %r = select <8 x i1> %less, <8 x i32> %sum, <8 x i32> %b
  store <8 x i32> %r, ptr %p
  ret void
}

; The lanes are widened, multiplied and narrowed without leaving the vector registers.
; $ code widen_and_narrow -mtriple=aarch64
; > widen_and_narrow:
; > 	ushll	v16.8h, v0.8b, #0
; > 	mul	v16.8h, v16.8h, v16.8h
; > 	ushr	v16.8h, v16.8h, #8
; > 	uzp1	v0.16b, v16.16b, v16.16b
; > 	ret
define <8 x i8> @widen_and_narrow(<8 x i8> %a) {
  %wide = zext <8 x i8> %a to <8 x i16>
  %square = mul <8 x i16> %wide, %wide
  %high = lshr <8 x i16> %square, splat (i16 8)
  %r = trunc <8 x i16> %high to <8 x i8>
  ret <8 x i8> %r
}

; A scalar is spread over the lanes by one instruction.
; $ code scale -mtriple=aarch64
; > scale:
; > 	dup	v16.4s, v1.s[0]
; > 	fmul	v0.4s, v0.4s, v16.4s
; > 	ret
define <4 x float> @scale(<4 x float> %a, float %by) {
  %one = insertelement <4 x float> poison, float %by, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %r = fmul <4 x float> %a, %all
  ret <4 x float> %r
}
