package seep.netty;

import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.commons.ClassRemapper;
import org.objectweb.asm.commons.SimpleRemapper;

/**
 * Adds the calls of Hooks to a pool's allocator and to its buffer. It adds no branch and no local
 * variable, so the methods' stack map frames stay as they are. Names are internal ones, with
 * slashes.
 */
final class Instrumenter extends ClassVisitor {
  private final String hooks;
  private final String buffer;
  private final String byteBuf;
  private boolean isBuffer;
  private boolean isFinal;
  private int changedMethods;

  private Instrumenter(ClassVisitor next, String hooks, String buffer) {
    super(Opcodes.ASM7, next);
    this.hooks = hooks;
    this.buffer = buffer;
    byteBuf = packageOf(hooks) + "ByteBuf";
  }

  /** Returns the code of Hooks under another name, for the Netty of that package. */
  static byte[] renameHooks(byte[] code, String hooks) {
    Map<String, String> names = new HashMap<>();
    names.put("seep/netty/Hooks", hooks);
    names.put("seep/netty/ByteBuf", packageOf(hooks) + "ByteBuf");
    ClassWriter writer = new ClassWriter(0);
    new ClassReader(code).accept(new ClassRemapper(writer, new SimpleRemapper(names)), 0);
    return writer.toByteArray();
  }

  /** Returns null if the class does not have just the methods that are expected. */
  static byte[] instrument(byte[] code, String hooks, String buffer) {
    ClassReader reader = new ClassReader(code);
    ClassWriter writer = new ClassWriter(reader, 0);
    Instrumenter instrumenter = new Instrumenter(writer, hooks, buffer);
    reader.accept(instrumenter, 0);
    boolean isUnderstood = instrumenter.changedMethods == (instrumenter.isBuffer ? 2 : 1);
    return isUnderstood ? writer.toByteArray() : null;
  }

  private static String packageOf(String name) {
    return name.substring(0, name.lastIndexOf('/') + 1);
  }

  @Override
  public void visit(
      int version, int access, String name, String signature, String parent, String[] interfaces) {
    isBuffer = name.equals(buffer);
    isFinal = (access & Opcodes.ACC_FINAL) != 0;
    super.visit(version, access, name, signature, parent, interfaces);
  }

  @Override
  public MethodVisitor visitMethod(
      int access, String name, String descriptor, String signature, String[] exceptions) {
    MethodVisitor next = super.visitMethod(access, name, descriptor, signature, exceptions);
    if ((access & (Opcodes.ACC_STATIC | Opcodes.ACC_ABSTRACT | Opcodes.ACC_BRIDGE)) != 0) {
      return next;
    }
    String method = name + descriptor;
    String ofArena = "allocate(L" + packageOf(hooks) + "PoolThreadCache;II)L" + buffer + ";";
    boolean allocates =
        !isBuffer && (method.equals(ofArena) || method.equals("allocate(II)L" + byteBuf + ";"));
    boolean resizes = isBuffer && method.equals("capacity(I)L" + byteBuf + ";");
    // A subclass that overrode it could release a buffer unseen.
    boolean releases = isBuffer && method.equals("deallocate()V")
        && (isFinal || (access & Opcodes.ACC_FINAL) != 0);
    if (!allocates && !resizes && !releases)
      return next;
    changedMethods++;
    return new CallAdder(next, releases, resizes);
  }

  /** A buffer whose capacity changes counts as released and taken again, as with realloc. */
  private final class CallAdder extends MethodVisitor {
    private final boolean releases;
    private final boolean resizes;

    CallAdder(MethodVisitor next, boolean releases, boolean resizes) {
      super(Opcodes.ASM7, next);
      this.releases = releases;
      this.resizes = resizes;
    }

    private void callReleased() {
      super.visitVarInsn(Opcodes.ALOAD, 0);
      super.visitMethodInsn(Opcodes.INVOKESTATIC, hooks, "released", "(L" + byteBuf + ";)V", false);
    }

    @Override
    public void visitCode() {
      super.visitCode();
      if (releases)
        callReleased();
    }

    @Override
    public void visitInsn(int opcode) {
      if (opcode == Opcodes.ARETURN) {
        if (resizes)
          callReleased();
        super.visitInsn(Opcodes.DUP);
        super.visitInsn(Opcodes.DUP);
        super.visitTypeInsn(Opcodes.INSTANCEOF, buffer);
        super.visitMethodInsn(Opcodes.INVOKESTATIC, hooks, "taken", "(L" + byteBuf + ";Z)V", false);
      }
      super.visitInsn(opcode);
    }

    @Override
    public void visitMaxs(int stack, int locals) {
      super.visitMaxs(stack + 2, locals);
    }
  }
}
