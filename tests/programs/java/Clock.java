import java.io.File;

/** Lets time pass, by the recording's manual clock if it has one. See manual_clock.cc. */
final class Clock {
  static {
    String classes = Clock.class.getProtectionDomain().getCodeSource().getLocation().getPath();
    System.load(new File(classes, "libmanual_clock.so").getPath());
  }

  private static native boolean advance(long nanos);

  /** A manual clock still leaves the JVM's own threads, such as its cleaner, a moment to run. */
  static void pause(long millis) throws InterruptedException {
    Thread.sleep(advance(millis * 1000000) ? 1 : millis);
  }

  /** Says "waiting", and returns once the test has created the file "go". */
  static void awaitTest() throws InterruptedException {
    System.out.println("waiting");
    while (!new File("go").delete()) Thread.sleep(5);
  }

  private Clock() {}
}
