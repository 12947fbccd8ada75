import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Uses a pool of Netty's. Takes the class of an allocator, and "leak", "rare", "cache" or "none".
 * With a third argument it serves each time that it is told to.
 */
public class Buffers {
  private static final int SIZE = 16 * 1024;
  private static final byte[] BODY = new byte[SIZE];
  private static final List<ByteBuf> cache = new ArrayList<>();
  private static ByteBufAllocator pool;

  static ByteBuf leakEncode() {
    return pool.directBuffer(SIZE).writeBytes(BODY); // line of leakEncode
  }

  static void decoyRead() {
    ArrayDeque<ByteBuf> inFlight = new ArrayDeque<>();
    for (int i = 0; i < 20; i++) inFlight.add(pool.directBuffer(SIZE / 8).writeBytes(BODY));
    inFlight.add(pool.heapBuffer(SIZE));
    for (ByteBuf buffer : inFlight) buffer.slice().release();
  }

  /** Returns whether the pool's code calls seep, which then has a table for its samples. */
  static boolean isInstrumented() throws Exception {
    String name = ByteBuf.class.getPackage().getName() + "."
        + (pool.getClass().getName().contains("Adaptive") ? "SeepAdaptiveHooks" : "SeepArenaHooks");
    try {
      java.lang.reflect.Field buckets = Class.forName(name).getDeclaredField("buckets");
      buckets.setAccessible(true);
      return buckets.get(null) != null;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  static void serve(String mode) throws Exception {
    while (!isInstrumented()) Thread.sleep(10);
    for (int step = 0; step < 500; step++) {
      decoyRead();
      for (int round = 0; round < (mode.equals("rare") ? 50 : 5); round++) {
        ByteBuf buffer = leakEncode();
        if (mode.equals("none") || round >= 5)
          buffer.release();
        if (mode.equals("cache"))
          cache.add(buffer);
      }
      if (step % 100 == 50 && !mode.equals("rare"))
        System.gc();
      Clock.pause(4);
    }
  }

  public static void main(String[] args) throws Exception {
    pool =
        (ByteBufAllocator) Class.forName(args[0]).getConstructor(boolean.class).newInstance(true);
    decoyRead();
    if (args.length == 2) {
      serve(args[1]);
      return;
    }
    Clock.say("ready");
    for (;;) {
      while (isInstrumented()) Thread.sleep(10);
      Clock.awaitTest();
      serve(args[1]);
      Clock.awaitTest();
    }
  }
}
