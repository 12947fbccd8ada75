import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Uses CPU time, the Java heap or monitors, as its first argument says. */
public class Events {
  static final class Order {
    final byte[] payload;

    Order(byte[] payload) {
      this.payload = payload;
    }
  }

  static final class Account {}

  private static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
  private static final List<Order> orders = new ArrayList<>();
  private static final Object[] recent = new Object[64];
  private static volatile long sink;

  /** Is inlined into a counted loop, which has no safepoint on most JDKs. */
  static long mix(long state) {
    for (int i = 0; i < 4; i++) {
      state = (state ^ state >>> 29) * 0x9e3779b97f4a7c15L / (state | 3);
    }
    return state;
  }

  static void hashAll() {
    long state = sink;
    for (int i = 0; i < 2000; i++) {
      state = mix(state + i);
    }
    sink = state;
  }

  static void compress() {
    byte[] input = new byte[1 << 16];
    for (int i = 0; i < input.length; i += 3) {
      input[i] = (byte) (i * i >> 5);
    }
    Deflater deflater = new Deflater(9);
    deflater.setInput(input);
    deflater.finish();
    deflater.deflate(new byte[1 << 17]);
    deflater.end();
  }

  static void format() {
    for (int i = 0; i < 100; i++) {
      sink +=
          String.format("%d: %s", i, new ArrayList<>(java.util.Arrays.asList(i, "x"))).hashCode();
    }
  }

  static Thread burn(String name, double seconds, Runnable work) {
    Thread thread = new Thread(() -> {
      // As in burn.h, the clock is read seldom, since each reading can delay a sample.
      for (long done = 0, next = 1; next > 0;) {
        for (done += next; next > 0; next--) work.run();
        double spent = threads.getCurrentThreadCpuTime() / 1e9;
        double left = (seconds - spent) / spent * done;
        if (left > 0)
          next = Math.max(1, Math.min((long) (left * 0.8), 4 * done));
      }
    }, name);
    thread.start();
    return thread;
  }

  static void thirds(double seconds) throws Exception {
    Thread hashing = burn("hashing", seconds, Events::hashAll);
    Thread compressing = burn("compressing", seconds, Events::compress);
    hashing.join();
    burn("formatting", seconds, Events::format).join();
    compressing.join();
  }

  /** Works in the JVM's stubs, on top of a very deep stack. */
  static int copyAtDepth(int depth, int copies) {
    if (depth > 0) {
      return copyAtDepth(depth - 1, copies) + 1;
    }
    Object[] from = new Object[4096];
    String[] to = new String[from.length];
    for (int i = 0; i < copies; i++) {
      System.arraycopy(from, 0, to, 0, from.length - i % 2);
      sink += System.nanoTime();
    }
    return 0;
  }

  static void deep() throws Exception {
    for (int i = 0; i < 2000; i++) {
      copyAtDepth(20, 2);
    }
    Thread thread = new Thread(null, () -> copyAtDepth(1000000, 200000), "deep", 512 << 20);
    thread.start();
    thread.join();
  }

  static void keepOrder() {
    for (int i = 0; i < 80; i++) {
      orders.add(new Order(new byte[1008])); // line of keepOrder
    }
  }

  static void makeGarbage() {
    for (int i = 0; i < 400; i++) {
      recent[i % recent.length] = new long[254];
    }
  }

  /** Each round, one thread waits for as long as the other sleeps. Prints the nanoseconds. */
  static void contend(int rounds) throws Exception {
    Account account = new Account();
    long[] waited = {0};
    for (int round = 0; round < rounds; round++) {
      Thread teller = new Thread(() -> waited[0] += withdraw(account), "teller");
      synchronized (account) {
        teller.start();
        while (teller.getState() != Thread.State.BLOCKED) {
          Thread.sleep(1);
        }
        Thread.sleep(20);
      }
      teller.join();
    }
    System.out.println(waited[0]);
  }

  static long withdraw(Account account) {
    long start = System.nanoTime();
    synchronized (account) {
      return System.nanoTime() - start;
    }
  }

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "thirds":
        thirds(Double.parseDouble(args[1]));
        break;
      case "leak":
      case "garbage":
        Service.serve(step -> {
          makeGarbage();
          if (args[0].equals("leak")) {
            keepOrder();
            // The JVM's sampler has no seed, so it gets the time for a fine interval.
            Clock.pause(25);
          }
        });
        break;
      case "deep":
        deep();
        break;
      case "contend":
        contend(25);
        break;
      default:
        burn("hashing", 1e9, Events::hashAll);
        Clock.say("ready");
        for (;;) {
          makeGarbage();
          contend(1);
        }
    }
  }
}
