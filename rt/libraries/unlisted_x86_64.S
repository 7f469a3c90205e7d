// Where the stub of a routine with no row jumps, with its UnlistedRoutine in r11. The arguments are
// not known, so every register that can hold one is kept.
        .text
        .globl  cufrt_call_unlisted
        .hidden cufrt_call_unlisted
        .type   cufrt_call_unlisted, @function
cufrt_call_unlisted:
        .cfi_startproc
        .irp    register, rax, rdi, rsi, rdx, rcx, r8, r9
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        sub     $128, %rsp
        .cfi_adjust_cfa_offset 128
        .irp    n, 0, 1, 2, 3, 4, 5, 6, 7
        movaps  %xmm\n, 16 * \n(%rsp)
        .endr
        mov     %r11, %rdi
        call    cufrt_enter_unlisted@PLT
        mov     %rax, %r11
        .irp    n, 0, 1, 2, 3, 4, 5, 6, 7
        movaps  16 * \n(%rsp), %xmm\n
        .endr
        add     $128, %rsp
        .cfi_adjust_cfa_offset -128
        .irp    register, r9, r8, rcx, rdx, rsi, rdi, rax
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     *%r11
        .cfi_endproc
        .size   cufrt_call_unlisted, . - cufrt_call_unlisted
        .section .note.GNU-stack, "", @progbits
