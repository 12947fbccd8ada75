import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * For JDK 21 and later. Runs out of heap on a virtual thread, and exits from there. In between it
 * says "agent", and becomes one through the library that is its argument.
 */
public class Switches {
  private static Object kept;

  private static void work(String library) {
    Thread.yield();
    try {
      kept = new long[1 << 28];
    } catch (OutOfMemoryError expected) {
      System.out.println("agent");
    }
    System.load(library);
    Natives.openJvmti();
    Thread.yield();
    System.exit(0);
  }

  public static void main(String[] args) throws Exception {
    Object threads = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    ((Executor) threads).execute(() -> work(args[0]));
    Thread.sleep(Long.MAX_VALUE);
  }
}
