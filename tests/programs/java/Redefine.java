import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;

/**
 * Its own Java agent. Redefines a class while one of its methods is running, to a version that
 * claims another source file. The old version allocates 1000 bytes, and the new one 2000.
 */
public class Redefine {
  static Instrumentation instrumentation;

  static final class Target {
    static void run(Runnable first, int bytes) {
      first.run();
      Service.UNSAFE.allocateMemory(bytes); // line of run
    }
  }

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
  }

  static void redefineTarget() {
    try {
      byte[] code =
          Classes.rewrite(Classes.codeOf("Redefine$Target"), "Redefine.java", "Replaced.java");
      instrumentation.redefineClasses(new ClassDefinition(Target.class, code));
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  public static void main(String[] args) {
    Target.run(Redefine::redefineTarget, 1000);
    Target.run(System::gc, 2000);
  }
}
