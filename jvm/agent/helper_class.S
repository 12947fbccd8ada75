// The compiled form of java/seep/Helper.java.
  .section .rodata
  .globl seep_helper_class, seep_helper_class_end
  .hidden seep_helper_class, seep_helper_class_end
seep_helper_class:
  .incbin "seep/Helper.class"
seep_helper_class_end:
  .section .note.GNU-stack, "", %progbits
