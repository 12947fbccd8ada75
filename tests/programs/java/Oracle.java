import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Allocates through many kinds of call, and prints how many bytes Java's own stack traces put on
 * each stack, as "leaf;caller;... bytes". Its argument is the path of libnatives.so.
 */
public class Oracle {
  private static final Map<String, Long> bytesByStack = new TreeMap<>();
  private static final MethodHandle HANDLE;
  private static final Method REFLECTED;

  static {
    try {
      HANDLE = MethodHandles.lookup().findStatic(
          Oracle.class, "probe", MethodType.methodType(void.class, int.class));
      REFLECTED = Oracle.class.getDeclaredMethod("probe", int.class);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static void probe(int bytes) {
    note(Service.UNSAFE.allocateMemory(bytes), new Throwable(), bytes);
  }

  private static void note(long block, Throwable trace, long bytes) {
    Service.UNSAFE.freeMemory(block);
    StringBuilder stack = new StringBuilder();
    for (StackTraceElement frame : trace.getStackTrace()) {
      stack.append(frame.getClassName()).append('.').append(frame.getMethodName()).append('@');
      stack.append(frame.getFileName() == null ? "" : frame.getFileName()).append(':');
      stack.append(Math.max(0, frame.getLineNumber())).append(';');
    }
    bytesByStack.merge(stack.toString(), bytes, Long::sum);
  }

  private static void inner(int bytes) {
    probe(bytes);
  }

  private static void outer(int bytes) {
    if (bytes % 16 == 0) {
      inner(bytes);
    } else {
      inner(bytes + 8);
    }
  }

  private static synchronized void recurse(int depth, int bytes) {
    if (depth == 0) {
      outer(bytes);
    } else {
      recurse(depth - 1, bytes);
    }
  }

  /** Arguments beyond the registers make compiled and interpreted frames overlap. */
  private static void wide(long a, long b, long c, long d, long e, long f, double g, int bytes) {
    try {
      if (a + b + c + d + e + f + g > 0) {
        throw new IllegalStateException();
      }
    } catch (IllegalStateException expected) {
      probe(bytes);
    } finally {
      probe(bytes + 8);
    }
  }

  private static final class Built implements IntConsumer {
    Built(int bytes) {
      probe(bytes);
    }

    @Override
    public void accept(int bytes) {
      probe(bytes);
    }
  }

  private static void round(int number) throws Throwable {
    int bytes = 8 * (1 + number % 50);
    recurse(number % 7, bytes);
    wide(1, 2, 3, 4, 5, 6, 7, bytes);
    IntStream.range(0, 2).map(i -> bytes).forEach(Oracle::probe);
    // A new receiver late in the run throws the compiled code away while it is on the stack.
    IntConsumer consumer = number < 2500 ? size -> probe(size) : new Built(bytes);
    consumer.accept(bytes);
    HANDLE.invokeExact(bytes);
    REFLECTED.invoke(null, bytes);
    Natives.callBack(() -> probe(bytes));
  }

  public static void main(String[] args) throws Throwable {
    System.load(args[0]);
    for (int number = 0; number < 3000; number++) {
      round(number);
    }
    bytesByStack.forEach((stack, bytes) -> System.out.println(stack + " " + bytes));
  }
}
