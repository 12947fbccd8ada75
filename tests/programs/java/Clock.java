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

  /**
   * Writes a line in one piece. With println, the JVM's own log could come before the line feed.
   */
  static void say(String word) {
    System.out.print(word + "\n");
    System.out.flush();
  }

  /** Says "waiting", and returns once the test has created the file "go". */
  static void awaitTest() throws InterruptedException {
    Clock.say("waiting");
    while (!new File("go").delete()) Thread.sleep(5);
  }

  private Clock() {}
}
