/** What has made other profilers crash a JVM, or fill its memory. */
public final class Hazards {
  private static void keepBlock() {
    Service.UNSAFE.allocateMemory(800);
  }

  /** The thread that reaps them has a very small stack. */
  private static void startProcesses() throws Exception {
    for (int round = 0; round < 10; round++) {
      if (new ProcessBuilder("true").start().waitFor() != 0)
        throw new AssertionError();
    }
    keepBlock();
  }

  private static void leakSteadily() {
    Service.UNSAFE.allocateMemory(100 << 10);
  }

  /** Each class has a name and a loader of its own, and is dropped at once. */
  private static void churnClasses(double seconds) throws Exception {
    byte[] template = Classes.codeOf("Classes$Plugin0000");
    long start = System.nanoTime();
    for (int number = 0, leaked = 0; leaked < 2000; number++) {
      Classes.load(template, "P" + (100000000 + number)).accept(-(100 << 10));
      for (; leaked < 2000 && System.nanoTime() - start > seconds * 1e9 * leaked / 2000; leaked++)
        leakSteadily();
    }
  }

  public static void main(String[] arguments) throws Exception {
    if (arguments[0].equals("processes"))
      startProcesses();
    else
      churnClasses(Double.parseDouble(arguments[1]));
  }
}
