import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntConsumer;
import java.util.zip.Inflater;

/**
 * Allocates under class unloading, deoptimisation, redefinition, stack overflows and thread churn,
 * until it has done so as often as its first argument says. The second is libnatives.so.
 */
public class Stress {
  private static final LongAdder allocations = new LongAdder();
  private static volatile IntConsumer plugin = new Classes.Plugin0000();
  private static volatile boolean done;

  static void allocate() {
    Service.UNSAFE.freeMemory(Service.UNSAFE.allocateMemory(64));
    allocations.increment();
  }

  static void descend(int depth) {
    if (depth > 0) {
      descend(depth - 1);
      return;
    }
    for (int i = 0; i < 100; i++) {
      allocate();
      plugin.accept(-32);
      allocations.increment();
    }
    new Inflater().end();
    Natives.callBack(Stress::allocate);
  }

  /** Allocates only near the end of the stack, on the way back from it. */
  static int overflow() {
    int height = 0;
    try {
      height = overflow() + 1;
      if (height < 20) {
        allocate();
      }
    } catch (StackOverflowError expected) {
      // The next frame up tries again.
    }
    return height;
  }

  static void churnClasses(int round) throws Exception {
    IntConsumer next = Classes.newPlugin(round);
    next.accept(-32);
    plugin = next;
    if (round % 20 == 0) {
      Redefine.Target.run(Redefine::redefineTarget, 8);
    }
    if (round % 50 == 0) {
      System.gc();
    }
    Thread.sleep(5);
  }

  static void churnThreads(int round) throws Exception {
    Thread thread = new Thread(
        null, round % 4 == 0 ? Stress::overflow : () -> descend(5), "short-" + round, 256 * 1024);
    thread.start();
    thread.join();
  }

  static Thread repeat(Service.Step step) {
    Thread thread = new Thread(() -> {
      try {
        for (int round = 0; !done; round++) {
          step.run(round);
        }
      } catch (Exception e) {
        e.printStackTrace();
        System.exit(1);
      }
    });
    thread.start();
    return thread;
  }

  public static void main(String[] args) throws Exception {
    System.load(args[1]);
    descend(0); // Loads the classes that a stack overflow would leave unusable.
    List<Thread> threads = new ArrayList<>();
    threads.add(repeat(round -> descend(round % 30)));
    threads.add(repeat(round -> descend(round % 3)));
    threads.add(repeat(Stress::churnClasses));
    threads.add(repeat(Stress::churnThreads));
    // A number of allocations or, as in "60s", of seconds.
    long length = Long.parseLong(args[0].replace("s", ""));
    long start = System.nanoTime();
    while (
        (args[0].endsWith("s") ? (System.nanoTime() - start) / 1e9 : allocations.sum()) < length) {
      Thread.sleep(20);
    }
    done = true;
    for (Thread thread : threads) {
      thread.join();
    }
    System.out.println(allocations.sum());
  }
}
