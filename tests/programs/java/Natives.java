/** The Java half of natives.cc. */
final class Natives {
  /** Copies a record, and forgets to free the copy if it is not valid. */
  static native void parse(int bytes, boolean valid);

  /** Never releases the characters. */
  static native void readText(String text);

  static native void callBack(Runnable callback);

  /** Does what an agent does first. */
  static native void openJvmti();

  private Natives() {}
}
