import java.io.File;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Takes the steps that its arguments name, in order, and prints each as it ends. */
public class Garbage {
  static final List<Object> kept = new ArrayList<>();
  static volatile Object sink;

  public static void main(String[] steps) throws Exception {
    for (String step : steps) {
      switch (step) {
        case "ready":
          break;
        case "wait":
          while (!new File("go").delete()) Thread.sleep(5);
          break;
        case "churn":
          churn();
          break;
        case "leak":
          while (!new File("go").delete()) {
            kept.add(ByteBuffer.allocateDirect(1 << 16));
            Thread.sleep(20);
          }
          break;
        case "threads":
          System.out.println("threads in its group: " + Thread.activeCount());
          break;
        case "fillHeap":
          fillHeap();
          break;
        case "fillMetaspace":
          fillMetaspace();
          break;
        default:
          throw new IllegalArgumentException(step);
      }
      System.out.println(step);
    }
  }

  /** Makes short-lived garbage until there have been three collections. */
  static void churn() {
    while (collections() < 3) {
      for (int i = 0; i < 100; i++) sink = new byte[1000];
    }
  }

  static long collections() {
    long count = 0;
    for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
      count += bean.getCollectionCount();
    }
    return count;
  }

  static void fillHeap() {
    try {
      for (;;) kept.add(new byte[1 << 20]);
    } catch (OutOfMemoryError expected) {
      kept.clear();
    }
  }

  @SuppressWarnings("deprecation")
  static void fillMetaspace() {
    try {
      for (;;) {
        kept.add(Proxy.getProxyClass(new ClassLoader() {}, Runnable.class));
      }
    } catch (OutOfMemoryError | InternalError expected) {
      kept.clear();
      System.gc();
    }
  }
}
