package seep.netty;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;

/**
 * What a pool of Netty's calls once it has been instrumented. Each pool gets a copy of this class
 * in its own package and loader, where no module or class loader can hide it. Nothing here throws.
 *
 * <p>An instance is one sampled buffer. It is weak, so that Netty's own leak detector still works,
 * and so that a buffer which is dropped without its release becomes known.
 */
final class Hooks extends WeakReference<Object> {
  private static final int BUCKETS = 1 << 14;
  private static final ReferenceQueue<Object> collected = new ReferenceQueue<>();

  /**
   * By identity hash, or null while nothing is recorded. Changes are made under the class's lock.
   */
  private static volatile Hooks[] buckets;
  private static long pool;

  private final int hash;
  private long address;
  private volatile Hooks next;

  private Hooks(Object buffer) {
    super(buffer, collected);
    hash = System.identityHashCode(buffer);
  }

  /** Returns the interval if a buffer of this size is to be sampled, and otherwise -1. */
  private static native int draw(int size);

  private static native long addressOf(ByteBuffer memory);

  private static native void record(long pool, long address, int size, int interval);

  private static native void reportFailure();

  private static native void giveBack(long address);

  private static native void abandon(long address);

  static synchronized void start(long identity) {
    pool = identity;
    buckets = new Hooks[BUCKETS];
  }

  static synchronized void stop() {
    buckets = null;
  }

  /** A pool may also hand out buffers of other classes, whose release would go unseen. */
  static void taken(ByteBuf buffer, boolean isPooled) {
    if (!isPooled || buckets == null)
      return;
    try {
      int size = buffer.isDirect() ? buffer.capacity() : 0;
      int interval = size > 0 ? draw(size) : -1;
      if (interval >= 0)
        sample(buffer, size, interval);
    } catch (VirtualMachineError ignored) {
      // Memory or stack has run out. The sample is lost, and the application goes on.
    } catch (Throwable error) {
      reportFailure();
    }
  }

  static void released(ByteBuf buffer) {
    Hooks[] table = buckets;
    if (table == null)
      return;
    int hash = System.identityHashCode(buffer);
    for (Hooks each = table[hash % BUCKETS]; each != null; each = each.next) {
      if (each.hash != hash || each.get() != buffer)
        continue;
      if (unlink(each))
        giveBack(each.address);
      each.clear();
      return;
    }
  }

  private static void sample(ByteBuf buffer, int size, int interval) {
    // This comes first, since the new buffer may have the address of one that is gone.
    for (Reference<?> gone; (gone = collected.poll()) != null;) {
      if (unlink((Hooks) gone))
        abandon(((Hooks) gone).address);
    }
    Hooks entry = new Hooks(buffer);
    entry.address =
        buffer.hasMemoryAddress() ? buffer.memoryAddress() : addressOf(buffer.nioBuffer(0, 1));
    link(entry);
    record(pool, entry.address, size, interval);
  }

  private static synchronized void link(Hooks entry) {
    if (buckets == null)
      return;
    entry.next = buckets[entry.hash % BUCKETS];
    buckets[entry.hash % BUCKETS] = entry;
  }

  /** It leaves the entry's own link alone, since another thread may be passing through it. */
  private static synchronized boolean unlink(Hooks entry) {
    if (buckets == null)
      return false;
    Hooks before = null;
    Hooks each = buckets[entry.hash % BUCKETS];
    for (; each != null && each != entry; each = each.next) before = each;
    if (each == null)
      return false;
    if (before == null) {
      buckets[entry.hash % BUCKETS] = entry.next;
    } else {
      before.next = entry.next;
    }
    return true;
  }
}
