define void @f() {
  ret void
}

; $ for triple in thumbv6m-none-eabihf armv7-linux-gnueabi armebv7-linux-gnueabihf; do refused -mtriple=$triple $FILE; done
; > 2: minillc: error: unsupported: the architecture `thumbv6m`: the code needs Thumb-2 and VFPv3 on a little-endian ARMv7-A or later
; > 2: minillc: error: unsupported: ARM for `gnueabi`, which has soft floats or another ABI; use gnueabihf
; > 2: minillc: error: unsupported: the architecture `armebv7`: the code needs Thumb-2 and VFPv3 on a little-endian ARMv7-A or later
; $ for flag in -mcpu=arm1176jzf-s -mattr=+soft-float; do refused -mtriple=armv7-linux-gnueabihf $flag $FILE; done
; > 2: minillc: error: unsupported: the processor `arm1176jzf-s`: the code needs Thumb-2 and VFPv3 on a little-endian ARMv7-A or later
; > 2: minillc: error: unsupported: the target feature `+soft-float`
