#include "go_asm.h"
#include "textflag.h"

#define SYS_exit_group 231

// DO makes the call at an offset from a register.
#define DO(offset, base) \
	MOVQ (offset+call_number)(base), AX; \
	MOVQ (offset+call_args)(base), DI; \
	MOVQ (offset+call_args+8)(base), SI; \
	MOVQ (offset+call_args+16)(base), DX; \
	MOVQ (offset+call_args+24)(base), R10; \
	SYSCALL

// This is plan.fork for a child that shares the supervisor's memory. It uses no stack, which is the parent's.
//
// func vfork(p *plan) int
TEXT ·vfork(SB), NOSPLIT, $0-16
	CALL  runtime·entersyscall(SB)
	MOVQ  p+0(FP), R12
	DO(plan_block, R12)
	DO(plan_clone, R12)
	TESTQ AX, AX
	JEQ   child
	MOVQ  AX, ret+8(FP)
	DO(plan_unblock, R12)
	CALL  runtime·exitsyscall(SB)
	RET

child:
	MOVQ plan_calls(R12), R13
	JMP  call

next:
	ADDQ $call__size, R13

call:
	DO(0, R13)
	CMPQ AX, $-4095
	JCS  next
	CMPB call_optional(R13), $0
	JNE  next
	NEGQ AX
	MOVQ plan_errno(R12), DI
	MOVL AX, (DI)

exit:
	MOVQ $const_failedStatus, DI
	MOVQ $SYS_exit_group, AX
	SYSCALL
	JMP  exit
