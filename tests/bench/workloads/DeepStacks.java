/**
 * Prints the nanoseconds that an allocation and its free take below a given number of Java frames.
 * They are ten different methods, each with a line table to search.
 */
public class DeepStacks {
  private static final int ALLOCATIONS = 2000;

  private static void a(int depth) {
    if (depth > 0) {
      b(depth - 10);
      return;
    }
    for (int i = 0; i < ALLOCATIONS; i++) {
      Service.UNSAFE.freeMemory(Service.UNSAFE.allocateMemory(64));
    }
  }

  private static void b(int depth) {
    c(depth);
  }

  private static void c(int depth) {
    d(depth);
  }

  private static void d(int depth) {
    e(depth);
  }

  private static void e(int depth) {
    f(depth);
  }

  private static void f(int depth) {
    g(depth);
  }

  private static void g(int depth) {
    h(depth);
  }

  private static void h(int depth) {
    i(depth);
  }

  private static void i(int depth) {
    j(depth);
  }

  private static void j(int depth) {
    a(depth);
  }

  public static void main(String[] args) {
    int depth = Integer.parseInt(args[0]);
    long best = Long.MAX_VALUE;
    for (int round = 0; round < 400; round++) {
      long start = System.nanoTime();
      a(depth);
      best = Math.min(best, System.nanoTime() - start);
    }
    System.out.println(best / ALLOCATIONS);
  }
}
