import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.RandomAccessFile;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import sun.misc.Unsafe;

/**
 * A JVM whose objects have come to own native memory before anyone looks. It says "ready", and then
 * opens more streams each time the file "go" appears, and loaders and mappings too if "pins" is
 * set. With "stream" it only opens streams, and with "rotate" it keeps a queue of buffers turning.
 */
public class Grown {
  static final class Cursor { long handle; }

  public static class Plugin {}

  static final Map<Integer, GZIPOutputStream> open = new ConcurrentHashMap<>();
  static final List<ByteBuffer> frames = new ArrayList<>();
  static final List<ByteBuffer> segments = new ArrayList<>();
  static final List<Cursor> cursors = new ArrayList<>();
  static final List<Object> plugins = new ArrayList<>();
  static final ThreadLocal<ByteBuffer> scratch = new ThreadLocal<>();
  static Object arena;
  static final Queue<ByteBuffer> pool = new LinkedBlockingQueue<>();
  static Thread hook;

  static void export() throws Exception {
    open.put(open.size(), new GZIPOutputStream(new ByteArrayOutputStream()));
  }

  static void pin() throws Exception {
    URL[] path = {Grown.class.getProtectionDomain().getCodeSource().getLocation()};
    plugins.add(
        new URLClassLoader(path, null).loadClass("Grown$Plugin").getConstructor().newInstance());
  }

  static void pinAndMap() throws Exception {
    for (int i = 0; i < 20; i++) pin();
    try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
      segments.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 18).load());
    }
  }

  static void ownMemory() throws Exception {
    for (int i = 0; i < 200; i++) export();
    for (int i = 0; i < 100; i++) frames.add(ByteBuffer.allocateDirect(100_000));
    scratch.set(ByteBuffer.allocateDirect(3_000_000));
    try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
      for (int i = 0; i < 10; i++) {
        segments.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 20));
        segments.add(segments.get(2 * i).duplicate());
      }
    }
    Field field = Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    for (int i = 0; i < 300; i++) {
      cursors.add(new Cursor());
      cursors.get(i).handle = ((Unsafe) field.get(null)).allocateMemory(20_000);
    }
    for (int i = 0; i < 150; i++) pin();
    ByteBuffer last = ByteBuffer.allocateDirect(1_000_000);
    hook = new Thread() {
      public void run() {
        last.clear();
      }
    };
    if (Double.parseDouble(System.getProperty("java.specification.version")) >= 22) {
      Class<?> type = Class.forName("java.lang.foreign.Arena");
      arena = type.getMethod("ofShared").invoke(null);
      for (int i = 0; i < 40; i++) type.getMethod("allocate", long.class).invoke(arena, 100_000L);
    }
  }

  /** It uses a thread that ends, so that no stack keeps a stale reference. */
  static void dropDeflaters() throws InterruptedException {
    Thread dropper = new Thread() {
      public void run() {
        for (int i = 0; i < 50; i++) new Deflater();
      }
    };
    dropper.start();
    dropper.join();
  }

  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equals("rotate")) {
      for (int i = 0; i < 200; i++) pool.add(ByteBuffer.allocateDirect(10_000));
      System.out.println("ready");
      for (;; Thread.sleep(1)) pool.add(pool.poll());
    }
    if (args.length > 0) {
      System.out.println("ready");
      for (;; Thread.sleep(40)) export();
    }
    ownMemory();
    System.gc();
    dropDeflaters();
    System.out.println("ready");
    for (;; Thread.sleep(20)) {
      if (!new File("go").delete())
        continue;
      for (int i = 0; i < 100; i++, Thread.sleep(20)) {
        export();
        if (Boolean.getBoolean("pins"))
          pinAndMap();
      }
      System.out.println("done");
    }
  }
}
