import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * For JDK 21 and later, compiled by the JDK under test. Each keep* method leaves 1000 bytes for
 * each time that it is called, and nothing else in this class leaves any.
 */
public class Modern {
  private static final int CALLS = 20000;
  private static final Linker LINKER = Linker.nativeLinker();
  private static final FunctionDescriptor ALLOCATES = FunctionDescriptor.of(ADDRESS, JAVA_LONG);
  private static final MethodHandle MALLOC = link("malloc", ALLOCATES);
  private static final MethodHandle CRITICAL_MALLOC = link("malloc", ALLOCATES, critical());
  private static final MethodHandle FREE = link("free", FunctionDescriptor.ofVoid(ADDRESS));
  private static final MethodHandle SORT =
      link("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));

  private static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
    return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), type, options);
  }

  /** The option changed its name in JDK 22. */
  private static Linker.Option critical() {
    try {
      return (Linker.Option) (Runtime.version().feature() == 21
              ? Linker.Option.class.getMethod("isTrivial").invoke(null)
              : Linker.Option.class.getMethod("critical", boolean.class).invoke(null, false));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static MemorySegment allocate() {
    try {
      return (MemorySegment) MALLOC.invokeExact(1000L);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  static void keepByDowncall() throws Throwable {
    FREE.invokeExact(allocate());
    allocate();
  }

  static MemorySegment keepByCriticalCall() throws Throwable {
    return (MemorySegment) CRITICAL_MALLOC.invokeExact(1000L);
  }

  static void keepInArena() {
    Arena.global().allocate(1000, 1);
  }

  static int keepInUpcall(MemorySegment a, MemorySegment b) {
    allocate();
    return 0;
  }

  static void sortTwo(MemorySegment pair, MemorySegment compare) throws Throwable {
    SORT.invokeExact(pair, 2L, 4L, compare);
  }

  static void keepBeforeYield() {
    allocate();
  }

  static void keepAfterYield(int depth) {
    if (depth > 0) {
      keepAfterYield(depth - 1);
      return;
    }
    Thread.yield();
    allocate();
  }

  public static void main(String[] args) throws Throwable {
    FunctionDescriptor compares = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
    MethodHandle target =
        MethodHandles.lookup().findStatic(Modern.class, "keepInUpcall", compares.toMethodType());
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment compare = LINKER.upcallStub(target, compares, arena);
      MemorySegment pair = arena.allocate(8);
      for (int i = 0; i < CALLS; i++) {
        keepByDowncall();
        keepByCriticalCall();
        keepInArena();
        sortTwo(pair, compare);
        Thread
            .startVirtualThread(() -> {
              keepBeforeYield();
              keepAfterYield(30);
            })
            .join();
      }
    }
  }
}
