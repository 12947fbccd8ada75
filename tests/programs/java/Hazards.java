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
  private static void churnClasses(long seconds) throws Exception {
    byte[] template = Classes.codeOf("Classes$Plugin0000");
    for (int number = 0, leaked = 0; leaked < 2000; leaked++) {
      for (int i = 0; i < 30; i++)
        Classes.load(template, "P" + (100000000 + number++)).accept(-(100 << 10));
      leakSteadily();
      Clock.pause(seconds * 1000 / 2000);
    }
  }

  public static void main(String[] arguments) throws Exception {
    if (arguments[0].equals("processes"))
      startProcesses();
    else
      churnClasses(Long.parseLong(arguments[1]));
  }
}
