// The fast thunk of x86-64 Linux. It saves no registers but the arguments: after a fault, the
// others are recovered by unwinding the stack.
#pragma once

// From the top, its frame holds: padding, the integer arguments that came in registers (the last
// first), the floating ones (the same), and a copy of those that came on the stack.
// .Lbegin takes a call from the thread's count, and adds one to its depth.
asm(R"(
.set .Lbegin, (1 << 30) - 1

.macro cudnnshim_push operand
  push \operand
  .cfi_adjust_cfa_offset 8
.endm

.macro cudnnshim_fast_thunk name, integers, floats, stacked, float_places
  .set .Lsaved, \integers + \floats + \stacked
  .set .Lwords, .Lsaved | 1
  .pushsection cudnnshim_fast, "ax", @progbits
  .balign 16
  .type cudnnshim_fast_\name, @function
cudnnshim_fast_\name:
  .cfi_startproc
  .cfi_personality 0x1b, cudnnshim_fast_personality
  .cfi_lsda 0x1b, .Lreturn_\name
  mov cudnnshim_thread@gottpoff(%rip), %rax
  subq $.Lbegin, %fs:(%rax)
  js 3f
  .if .Lwords != .Lsaved
    cudnnshim_push %rax
  .endif
  .set .Lindex, 6
  .irp register, %r9, %r8, %rcx, %rdx, %rsi, %rdi
    .if \integers >= .Lindex
      cudnnshim_push \register
    .endif
    .set .Lindex, .Lindex - 1
  .endr
  .irp number, 7, 6, 5, 4, 3, 2, 1, 0
    .if \floats > \number
      movq %xmm\number, %rax
      cudnnshim_push %rax
    .endif
  .endr
  .rept \stacked
    cudnnshim_push 8*.Lwords(%rsp)
  .endr
  call *cudnnshim_slot_\name+8(%rip)
.Lreturn_\name:
  mov cudnnshim_thread@gottpoff(%rip), %rcx
  subq $1, %fs:(%rcx)
  test %eax, %eax
  jnz 2f
1:
  add $8*.Lwords, %rsp
  .cfi_adjust_cfa_offset -8*.Lwords
  ret
2:
  .cfi_adjust_cfa_offset 8*.Lwords
  lea cudnnshim_slot_\name(%rip), %rdi
  mov %eax, %esi
  mov %rsp, %rdx
  call cudnnshim_fast_failed
  jmp 1b
3:
  .cfi_adjust_cfa_offset -8*.Lwords
  addq $.Lbegin, %fs:(%rax)
  jmp *cudnnshim_slot_\name+16(%rip)
  .cfi_endproc
  .size cudnnshim_fast_\name, . - cudnnshim_fast_\name
  .popsection
.endm
)");

#define CUDNNSHIM_THUNK_LINKAGE extern "C" [[gnu::visibility("hidden")]]
