; The object and both assemblers agree on each symbol's binding, section, size and visibility.

$grouped = comdat any
@plain = global { i32, ptr } { i32 1, ptr @secret }
@secret = private constant [3 x i8] c"a\22\00"
@huge = internal global [4294967296 x i8] zeroinitializer
@"tiny name; é" = weak hidden constant i32 trunc (i64 sub (i64 ptrtoint (ptr @plain to i64), i64 ptrtoint (ptr @"tiny name; é" to i64)) to i32)
@placed = protected global ptr @absent, section "own"
@tentative = common global i64 0
@absent = extern_weak global i8
@second = alias ptr, getelementptr (i8, ptr @plain, i64 8)

define linkonce_odr void @grouped() comdat {
  ret void
}

; $ minillc -filetype=obj $FILE -o direct.o && minillc $FILE -o own.s
; $ aarch64-linux-gnu-as own.s -o gnu.o && llvm-mc-22 -triple=aarch64 -filetype=obj own.s -o llvm.o
; $ for object in direct.o gnu.o llvm.o; do \
;     llvm-objdump-22 -t $object | grep -E '^[0-9a-f]{16} .{6}[OF]|UND' | cut -c18- | LC_ALL=C sort | once; \
;   done
; >       O *COM*	0000000000000008 tentative
; >  w      *UND*	0000000000000000 absent
; >  w    F .text.grouped	0000000000000004 grouped
; >  w    O .rodata	0000000000000004 .hidden tiny name; é
; > g     O .data	0000000000000008 second
; > g     O .data	0000000000000010 plain
; > g     O own	0000000000000008 .protected placed
; > l     O .bss	0000000100000000 huge

; More sections than ELF's headers can count.
; $ seq 66000 | sed 's/.*/@v& = global i32 &/' | minillc -data-sections -filetype=obj -o many.o
; $ aarch64-linux-gnu-objdump -t many.o | grep v66000$
; > 0000000000000000 l    d  .data.v66000	0000000000000000 .data.v66000
; > 0000000000000000 g     O .data.v66000	0000000000000004 v66000
