; Patterns that the random chains seldom put together. Each function is run on the same inputs as those.

define void @low_half_is_small(ptr %in0, ptr %in1, ptr %out) {
  %a = load i64, ptr %in0
  %b = load i64, ptr %in1
  %low = and i64 %a, 4294967295
  %c = icmp ult i64 %low, 200
  %r = select i1 %c, i64 %a, i64 %b
  store i64 %r, ptr %out
  ret void
}

define void @low_half_is_near_the_top(ptr %in0, ptr %in1, ptr %out) {
  %a = load i64, ptr %in0
  %b = load i64, ptr %in1
  %low = and i64 %a, 4294967295
  %c = icmp ugt i64 %low, 4294967290
  %r = select i1 %c, i64 %a, i64 %b
  store i64 %r, ptr %out
  ret void
}

define void @low_half_is_zero(ptr %in0, ptr %in1, ptr %out) {
  %a = load i64, ptr %in0
  %b = load i64, ptr %in1
  %low = and i64 %a, 4294967295
  %c = icmp eq i64 %low, 0
  br i1 %c, label %zero, label %other
zero:
  ret void
other:
  store i64 %b, ptr %out
  ret void
}

define void @neighbouring_constants(ptr %in0, ptr %in1, ptr %out) {
  %a = load i32, ptr %in0
  %b = load i32, ptr %in1
  %c = icmp slt i32 %a, %b
  %r = select i1 %c, i32 40, i32 41
  store i32 %r, ptr %out
  ret void
}

define void @long_multiply_subtract(ptr %in0, ptr %in1, ptr %out) {
  %a = load i32, ptr %in0
  %b = load i32, ptr %in1
  %c = load i64, ptr %in1
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %signed = mul i64 %x, %y
  %less = sub i64 %c, %signed
  %u = zext i32 %a to i64
  %unsigned = mul i64 %u, 1000003
  %r = sub i64 %less, %unsigned
  store i64 %r, ptr %out
  ret void
}

define void @big_endian_half(ptr %in0, ptr %in1, ptr %out) {
  %a = load i8, ptr %in0
  %b = load i8, ptr %in1
  %next = getelementptr i8, ptr %in0, i32 1
  %c = load i8, ptr %next
  %high = zext i8 %a to i32
  %low = zext i8 %c to i32
  %moved = shl i32 %high, 8
  %r = or i32 %moved, %low
  store i32 %r, ptr %out
  ret void
}

define void @shift_and_extend(ptr %in0, ptr %in1, ptr %out) {
  %a = load i32, ptr %in0
  %b = load i32, ptr %in1
  %shifted = ashr i32 %a, 5
  %r = sext i32 %shifted to i64
  store i64 %r, ptr %out
  ret void
}

define void @fused_with_negations(ptr %in0, ptr %in1, ptr %out) {
  %a = load i16, ptr %in0
  %b = load i16, ptr %in1
  %x = sitofp i16 %a to double
  %y = sitofp i16 %b to double
  %minus_x = fneg double %x
  %first = call double @llvm.fma.f64(double %minus_x, double %y, double 1.5)
  %minus_first = fneg double %first
  %r = call double @llvm.fma.f64(double %y, double %y, double %minus_first)
  store double %r, ptr %out
  ret void
}

define void @distance(ptr %in0, ptr %in1, ptr %out) {
  %a = load i16, ptr %in0
  %b = load i16, ptr %in1
  %x = sitofp i16 %a to double
  %y = sitofp i16 %b to double
  %difference = fsub double %x, %y
  %r = call double @llvm.fabs.f64(double %difference)
  store double %r, ptr %out
  ret void
}

define void @fused_lanes(ptr %in0, ptr %in1, ptr %out) {
  %a = load <4 x i16>, ptr %in0
  %b = load <4 x i16>, ptr %in1
  %x = sitofp <4 x i16> %a to <4 x float>
  %y = sitofp <4 x i16> %b to <4 x float>
  %r = call <4 x float> @llvm.fma.v4f32(<4 x float> %x, <4 x float> %y, <4 x float> %x)
  store <4 x float> %r, ptr %out
  ret void
}

define void @test_against_a_shift(ptr %in0, ptr %in1, ptr %out) {
  %a = load i32, ptr %in0
  %b = load i32, ptr %in1
  %shifted = lshr i32 %b, 3
  %both = and i32 %a, %shifted
  %c = icmp eq i32 %both, 0
  %r = select i1 %c, i32 %a, i32 %b
  store i32 %r, ptr %out
  ret void
}

define void @bound_that_is_subtracted(ptr %in0, ptr %in1, ptr %out) {
  %a = load i32, ptr %in0
  %b = load i32, ptr %in1
  %less = add i32 %a, -128
  %c = icmp ugt i32 %a, 127
  %r = select i1 %c, i32 %less, i32 %b
  store i32 %r, ptr %out
  ret void
}

define void @add_a_high_constant(ptr %in0, ptr %in1, ptr %out) {
  %a = load i32, ptr %in0
  %b = load i32, ptr %in1
  %r = add i32 %a, -1414812757
  store i32 %r, ptr %out
  ret void
}
