; Corners of LLVM's language. Each call prints a value.
; $ for name in aarch64 arm; do machine $name; \
;     minillc -mtriple=$triple -relocation-model=pic -filetype=obj $FILE -o own.o; run own.o | once; \
;   done
; > field 32
; > aligned 0
; > lanes 133
; > library 20
; > alias 7
; > constant 1
; > scaled 2147483647
@format = private constant [7 x i8] c"%s %d\0A\00"
@byte = global i8 0
@unstated = global [5 x i32] zeroinitializer
@bits = global <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 1>
@exp = private constant i32 0
@seven = alias i8, ptr @gives_seven
@names = private constant [7 x [10 x i8]] [
  [10 x i8] c"field\00\00\00\00\00", [10 x i8] c"aligned\00\00\00", [10 x i8] c"lanes\00\00\00\00\00", [10 x i8] c"library\00\00\00",
  [10 x i8] c"alias\00\00\00\00\00", [10 x i8] c"constant\00\00", [10 x i8] c"scaled\00\00\00\00"]
^0 = module: (path: "language.o", hash: (0, 0, 0, 0, 0))

declare i32 @printf(ptr, ...)

define i32 @gives_seven() {
  ret i32 7
}

define internal void @show(i32 %index, i32 %value) {
  %name = getelementptr [10 x i8], ptr @names, i32 %index
  call i32 (ptr, ...) @printf(ptr @format, ptr %name, i32 %value)
  ret void
}

define i32 @main() {
  ; A vector of 256 bits is aligned to its size, also on ARM.
  %fields = getelementptr { i8, <8 x i32> }, <2 x ptr> zeroinitializer, i32 0, <2 x i32> splat (i32 1)
  %field = extractelement <2 x ptr> %fields, i32 1
  %offset = ptrtoint ptr %field to i32
  call void @show(i32 0, i32 %offset)
  ; The optimiser takes a large variable that states no alignment to have 16.
  %low = and i32 ptrtoint (ptr @unstated to i32), 15
  call void @show(i32 1, i32 %low)
  %packed = load i8, ptr @bits
  %lanes = zext i8 %packed to i32
  call void @show(i32 2, i32 %lanes)
  ; The private @exp is not the library's.
  %power = call double @llvm.exp.f64(double 3.0)
  %whole = fptosi double %power to i32
  call void @show(i32 3, i32 %whole)
  %callee = freeze ptr @seven
  %result = call i32 %callee()
  call void @show(i32 4, i32 %result)
  %known = call i1 @llvm.is.constant.i32(i32 42)
  %constant = zext i1 %known to i32
  call void @show(i32 5, i32 %constant)
  ; An exponent of 2^32 is not one of 0.
  %scaled = call double @llvm.ldexp.f64.i64(double 1.0, i64 4294967296)
  %saturated = call i32 @llvm.fptosi.sat.i32.f64(double %scaled)
  call void @show(i32 6, i32 %saturated)
  ret i32 0
}
