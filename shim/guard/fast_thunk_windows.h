// The fast thunk of Windows. It keeps no state: the system finds its handler by unwinding.
#pragma once

// gs:0x1748 is the thread's stack guarantee. The arguments that came in registers are stored in the
// room that the caller leaves for them. The frame holds padding, a copy of the other arguments, and
// the same room for cuDNN.
asm(R"(
.macro cudnnshim_keep place, integer
  .if .Lcount > \place
    .if (.Lfloat_places >> \place) & 1
      movq %xmm\place, 8+8*\place(%rsp)
    .else
      mov \integer, 8+8*\place(%rsp)
    .endif
  .endif
.endm

.macro cudnnshim_fast_thunk name, integers, floats, stacked, float_places
  .set .Lcount, \integers + \floats + \stacked
  .set .Lfloat_places, \float_places
  .set .Lcopied, 0
  .if .Lcount > 4
    .set .Lcopied, .Lcount - 4
  .endif
  .set .Lpushed, .Lcopied | 1
  .text
.Lunprepared_\name:
  jmp *cudnnshim_slot_\name+16(%rip)
  .balign 16
  .seh_proc cudnnshim_fast_\name
cudnnshim_fast_\name:
  mov cudnnshim_stack_reserve(%rip), %eax
  cmp %eax, %gs:0x1748
  jb .Lunprepared_\name
  cudnnshim_keep 0, %rcx
  cudnnshim_keep 1, %rdx
  cudnnshim_keep 2, %r8
  cudnnshim_keep 3, %r9
  .if .Lpushed != .Lcopied
    push %rax
    .seh_stackalloc 8
  .endif
  .rept .Lcopied
    push 32+8*.Lpushed(%rsp)
    .seh_stackalloc 8
  .endr
  sub $32, %rsp
  .seh_stackalloc 32
  .seh_endprologue
  call *cudnnshim_slot_\name+8(%rip)
.Lreturn_\name:
  test %eax, %eax
  jnz 1f
  add $32+8*.Lpushed, %rsp
  ret
1:
  lea cudnnshim_slot_\name(%rip), %rcx
  mov %eax, %edx
  lea 40+8*.Lpushed(%rsp), %r8
  call cudnnshim_fast_failed
  nop
  add $32+8*.Lpushed, %rsp
  ret
  .seh_handler cudnnshim_on_exception, @except
  .seh_handlerdata
  .rva .Lreturn_\name
  .text
  .seh_endproc
.endm
)");

#define CUDNNSHIM_THUNK_LINKAGE extern "C"
