target triple = "amdgcn-amd-amdhsa"

; Memory that may be across the bus is changed by a loop of exchanges, unless the metadata says that it is near.
; $ code far -mcpu=gfx900 | grep -o 'global_atomic\w*'
; > global_atomic_cmpswap
; > global_atomic_xor
define void @far(ptr addrspace(1) %p) {
  atomicrmw or ptr addrspace(1) %p, i32 1 monotonic
  atomicrmw xor ptr addrspace(1) %p, i32 1 monotonic, !amdgpu.no.fine.grained.memory !{}
  ret void
}

; A wave that traps never goes on.
; $ code traps -mcpu=gfx1100
; > traps:
; > 	s_waitcnt	vmcnt(0) expcnt(0) lgkmcnt(0)
; > 	s_trap	2
; > 	s_sethalt	5
define void @traps() {
  call void @llvm.trap()
  unreachable
}

; A kernel's local memory includes what it reaches through an alias.
; $ minillc -mcpu=gfx900 $FILE -o - | grep 'amdhsa_group_segment'
; > 		.amdhsa_group_segment_fixed_size 16
@cells = internal addrspace(3) global [4 x i32] poison
@other_name = alias void (), ptr @writes

define void @writes() {
  store volatile i32 1, ptr addrspace(3) @cells
  ret void
}

define amdgpu_kernel void @kernel() {
  call void @other_name()
  ret void
}

; A null pointer to local memory is all ones.
; $ minillc -mcpu=gfx900 $FILE -o - | grep -A1 '^null:'
; > null:
; > 	.ascii	"\377\377\377\377"
@null = addrspace(1) global ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))
