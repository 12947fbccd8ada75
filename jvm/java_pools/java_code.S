// The compiled form of the folder `java`, with ASM. Both files are empty in a build without ASM.
.macro embed name, file
  .globl \name, \name\()_end
  .hidden \name, \name\()_end
\name:
  .incbin "\file"
\name\()_end:
.endm

  .section .rodata
  embed seep_jar_loader, JarLoader.class
  embed seep_jar, seep.jar

  .section .note.GNU-stack, "", %progbits
