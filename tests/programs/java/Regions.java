import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Services whose growth is outside malloc. Each prints the JVM's own figures when it ends. */
public final class Regions {
  private static final int STEPS = 500;
  private static final int STEP_BYTES = 80 * 1024;
  private static final List<Object> kept = new ArrayList<>();

  private static final class ScriptLoader extends ClassLoader {
    Class<?> leakClass(byte[] code) {
      return defineClass(null, code, 0, code.length); // line of leakClass
    }
  }

  private static void leakSegment(FileChannel file) throws IOException {
    kept.add(file.map(FileChannel.MapMode.READ_ONLY, 0, STEP_BYTES).load()); // line of leakSegment
  }

  private static void leakThread() {
    Thread poller = new Thread(null, Regions::parkForEver, "poller", 4 * STEP_BYTES);
    poller.setDaemon(true);
    poller.start(); // line of leakThread
  }

  private static void leakExecutor() {
    java.util.concurrent.Executor executor = Executors.newFixedThreadPool(1);
    executor.execute(Thread::yield); // line of leakExecutor
  }

  private static void parkForEver() {
    while (true) LockSupport.park();
  }

  private static long committed(String name) {
    long bytes = 0;
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
      if (pool.getName().startsWith(name))
        bytes += pool.getUsage().getCommitted();
    }
    return bytes;
  }

  private static void leakAll(String classFile) throws Exception {
    byte[] code = Files.readAllBytes(Paths.get(classFile));
    FileChannel file = FileChannel.open(Paths.get("segments"), StandardOpenOption.CREATE,
        StandardOpenOption.READ, StandardOpenOption.WRITE);
    file.write(ByteBuffer.allocate(STEP_BYTES));
    for (int step = 0; step < STEPS; step++) {
      for (int i = 0; i < 4; i++) kept.add(new ScriptLoader().leakClass(code));
      leakSegment(file);
      if (step % 4 == 0)
        leakThread();
      if (step % 10 == 0)
        leakExecutor();
      Clock.pause(4);
    }
  }

  private static void fillHeap() throws InterruptedException {
    for (int step = 0; step < STEPS; step++) {
      kept.add(new byte[2 * STEP_BYTES]);
      Clock.pause(3);
    }
  }

  public static void main(String[] arguments) throws Exception {
    long before = committed("Metaspace");
    if (arguments.length > 0) {
      leakAll(arguments[0]);
    } else {
      fillHeap();
    }
    System.out.println(before + " " + committed("Metaspace") + " " + committed("Code"));
    System.exit(0);
  }
}
