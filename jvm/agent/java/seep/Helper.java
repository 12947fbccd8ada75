package seep;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What the agent needs done in Java. It is defined in the boot loader, and is only this one class.
 */
final class Helper {
  private static final int WRONG = 0;
  private static final int RIGHT_IN_COMPILED_CODE = 2;
  private static final int LEARN = 0;
  private static final int PROBE = 1;
  private static final int PASS = 2;

  private static int[] lines;
  private static Map<Long, Long> earlierWaits = new HashMap<>();

  private Helper() {}

  private static native int probe(int inner, int middle, int outer);

  private static native void rebindPark(long function);

  private static int learn() {
    StackTraceElement[] trace = new Throwable().getStackTrace();
    lines =
        new int[] {trace[1].getLineNumber(), trace[2].getLineNumber(), trace[3].getLineNumber()};
    return 1;
  }

  private static int inner(int task) {
    if (task == PASS)
      return 1;
    return task == LEARN ? learn() : probe(lines[0], lines[1], lines[2]);
  }

  private static int middle(int task) {
    return inner(task);
  }

  private static int outer(int task) {
    return middle(task);
  }

  /**
   * Throws unless the agent sees these three methods at their lines, also once they are compiled.
   */
  static void checkWalker(boolean onlyInterprets) {
    outer(LEARN);
    for (long end = System.nanoTime() + 5_000_000_000L; System.nanoTime() - end < 0;) {
      int result = outer(PROBE);
      if (result == WRONG)
        break;
      if (result == RIGHT_IN_COMPILED_CODE || onlyInterprets)
        return;
      for (int call = 0; call < 1000; call++) outer(PASS);
    }
    throw new IllegalStateException();
  }

  /** The JVM prints a warning unless a class of the boot loader rebinds one of its own methods. */
  static void bindPark(long function) {
    rebindPark(function);
  }

  /** Returns the platform threads. The array may end in nulls. */
  static Thread[] threads() {
    ThreadGroup group = Thread.currentThread().getThreadGroup();
    while (group.getParent() != null) group = group.getParent();
    Thread[] threads = new Thread[2 * group.activeCount() + 16];
    group.enumerate(threads);
    return threads;
  }

  /**
   * Returns a thread, the owner of its lock and the lock's class, for each thread that is in the
   * same wait without a timeout as at the last call.
   */
  static Object[] lastingWaits() {
    Map<Long, Thread> threads = new HashMap<>();
    long[] ids = new long[16];
    int count = 0;
    for (Thread thread : threads()) {
      if (thread == null)
        break;
      threads.put(thread.getId(), thread);
      if (thread.getState() != Thread.State.BLOCKED && thread.getState() != Thread.State.WAITING)
        continue;
      if (count == ids.length)
        ids = Arrays.copyOf(ids, 2 * count);
      ids[count++] = thread.getId();
    }
    Map<Long, Long> waits = new HashMap<>();
    List<Object> lasting = new ArrayList<>();
    for (ThreadInfo info :
        ManagementFactory.getThreadMXBean().getThreadInfo(Arrays.copyOf(ids, count), 0)) {
      Thread owner = info == null ? null : threads.get(info.getLockOwnerId());
      if (owner == null || info.getLockInfo() == null
          || info.getThreadState() == Thread.State.TIMED_WAITING)
        continue;
      Long wait = (info.getBlockedCount() + info.getWaitedCount() << 24) + owner.getId();
      waits.put(info.getThreadId(), wait);
      if (wait.equals(earlierWaits.get(info.getThreadId()))) {
        lasting.add(threads.get(info.getThreadId()));
        lasting.add(owner);
        lasting.add(info.getLockInfo().getClassName());
      }
    }
    earlierWaits = waits;
    return lasting.toArray();
  }
}
