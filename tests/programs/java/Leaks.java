import java.io.ByteArrayOutputStream;
import java.io.File;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;

/** Services that each leak in their own way, or not at all. Most leak 40,000 KiB. */
public class Leaks {
  private static final List<Object> kept = new ArrayList<>();
  private static final String TEXT = String.join("", Collections.nCopies(Service.PER_STEP, "x"));

  private static byte[] litter;

  static void leakEntry() {
    Service.UNSAFE.allocateMemory(128); // line of leakEntry
  }

  static void leakEntries(int step) {
    for (int i = 0; i < Service.PER_STEP / 128; i++) {
      leakEntry();
    }
  }

  static void leakBuffer() {
    kept.add(ByteBuffer.allocateDirect(Service.PER_STEP)); // line of leakBuffer
  }

  /** Returns once the cleaner has freed all direct buffers that are not kept. */
  static void collectBuffers() throws InterruptedException {
    WeakReference<Object> witness = new WeakReference<>(new Object());
    System.gc();
    if (witness.get() != null) {
      return; // explicit collections are disabled
    }
    for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
      while (pool.getName().equals("direct") && pool.getCount() > kept.size() + 3) {
        Thread.sleep(1);
      }
    }
  }

  static void dropBuffer(int step) throws InterruptedException {
    ByteBuffer.allocateDirect(2 * Service.PER_STEP).put((byte) 1);
    if (step % 60 == 30) {
      collectBuffers();
    }
  }

  /** Each buffer outlives a young collection, and is then dropped. */
  static void tenureBuffer(int step) {
    if (step % 20 == 0) {
      kept.clear();
    }
    kept.add(ByteBuffer.allocateDirect(Service.PER_STEP));
    litter = new byte[1 << 20];
  }

  static void leakDeflater(int step) {
    new Deflater().end();
    if (step % 4 == 0) {
      kept.add(new Deflater()); // line of leakDeflater
    }
  }

  static void leakStream(int step) throws Exception {
    if (step % 4 == 0) {
      kept.add(new GZIPOutputStream(new ByteArrayOutputStream())); // line of leakStream
    }
  }

  static void leakRecord() {
    Natives.parse(Service.PER_STEP, false); // line of leakRecord
  }

  static void parseRecords(int step) {
    Natives.parse(4 * Service.PER_STEP, true);
    leakRecord();
  }

  static void leakSymbols(int step) {
    for (int i = 0; i < 4000; i++) {
      kept.add(Integer.toString(step * 4000 + i).intern()); // line of leakSymbols
    }
  }

  static void warmUp(int step) {
    for (int i = 0; i < 50; i++) {
      Pattern.compile("[=&]").split(String.format("user=%d&page=%x", i, step));
    }
  }

  public static void keepBlock() {
    Service.UNSAFE.allocateMemory(777);
  }

  /** Each plugin leaks 1000 bytes and its number, and is unloaded before the next is loaded. */
  static void pluginsInTurn() throws Exception {
    for (int number = 1; number <= 20; number++) {
      Classes.newPlugin(number).accept(1000 + number);
      System.gc();
    }
  }

  static void onThread(String name, Service.Step step) throws Exception {
    Thread thread = new Thread(() -> {
      try {
        Service.serve(step);
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }, name);
    thread.start();
    thread.join();
  }

  public static void main(String[] args) throws Exception {
    if (args.length > 1) {
      System.load(args[1]);
    }
    if (args.length > 2 && !new File(args[1]).delete()) {
      throw new IllegalStateException("cannot delete the library");
    }
    switch (args[0]) {
      case "unsafe":
        onThread("a-thread-with-a-long-name-7", Leaks::leakEntries);
        break;
      case "buffers":
        Service.serve(step -> {
          dropBuffer(step);
          leakBuffer();
        });
        break;
      case "garbage":
        Service.serve(Leaks::dropBuffer);
        break;
      case "tenured":
        Service.serve(Leaks::tenureBuffer);
        break;
      case "tenured_then_collected":
        Service.serve(Leaks::tenureBuffer);
        collectBuffers();
        Clock.pause(100);
        break;
      case "deflater":
        Service.serve(Leaks::leakDeflater);
        break;
      case "stream":
        Service.serve(Leaks::leakStream);
        break;
      case "jni":
        Service.serve(Leaks::parseRecords);
        break;
      case "text":
        Service.serve(step -> Natives.readText(TEXT));
        break;
      case "symbols":
        Service.serve(Leaks::leakSymbols);
        break;
      case "none":
        Service.serve(Leaks::warmUp);
        break;
      case "callback":
        Natives.callBack(Leaks::keepBlock);
        break;
      case "plugins":
        pluginsInTurn();
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
  }
}
