import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** What the Java programs under test share: pacing and decoys. */
public final class Service {
  public static final Unsafe UNSAFE = findUnsafe();
  static final int STEPS = 500;
  static final int PER_STEP = 80 * 1024;

  private static final long[] cache = new long[STEPS / 5];

  interface Step {
    void run(int step) throws Exception;
  }

  /** Two and a half seconds of even steps among the decoys. */
  static void serve(Step step) throws Exception {
    UNSAFE.allocateMemory(48 << 20);
    for (int i = 0; i < STEPS; i++) {
      decoyCache(i % cache.length);
      step.run(i);
      Clock.pause(5);
    }
  }

  private static void decoyCache(int slot) {
    UNSAFE.freeMemory(cache[slot]);
    cache[slot] = UNSAFE.allocateMemory(100 * 1024);
  }

  private static Unsafe findUnsafe() {
    try {
      Field field = Unsafe.class.getDeclaredField("theUnsafe");
      field.setAccessible(true);
      return (Unsafe) field.get(null);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private Service() {}
}
