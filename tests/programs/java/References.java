/** The Java half of jni_references.cc. Takes that library, and the kind of leak. */
public class References {
  /** Runs all steps on a native thread that attaches itself. */
  private static native void serve(String kind, Runnable pause);

  public static void main(String[] args) throws Exception {
    System.load(args[0]);
    Runnable pause = () -> {
      try {
        Clock.pause(4);
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
    };
    if (args.length == 2) {
      serve(args[1], pause);
      return;
    }
    Clock.say("ready");
    for (;;) {
      Clock.awaitTest();
      serve(args[1], pause);
    }
  }
}
