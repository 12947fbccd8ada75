import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.IntConsumer;

/** Makes classes that can be unloaded. */
final class Classes extends ClassLoader {
  /** Allocates the given number of bytes, and frees them again if it is negative. */
  public static final class Plugin0000 implements IntConsumer {
    @Override
    public void accept(int bytes) {
      long block = Service.UNSAFE.allocateMemory(Math.abs(bytes));
      if (bytes < 0) {
        Service.UNSAFE.freeMemory(block);
      }
    }
  }

  static byte[] codeOf(String name) throws IOException {
    String folder = System.getProperty("java.class.path").split(":")[0];
    return Files.readAllBytes(Paths.get(folder, name + ".class"));
  }

  /** Replaces text in a class file by text of the same length. */
  static byte[] rewrite(byte[] code, String from, String to) throws IOException {
    return new String(code, "ISO-8859-1").replace(from, to).getBytes("ISO-8859-1");
  }

  /** A copy of the plugin, under its own number and in a loader of its own. */
  static IntConsumer newPlugin(int number) throws Exception {
    String name = "Plugin" + Integer.toString(10000 + number % 10000).substring(1);
    return load(codeOf("Classes$Plugin0000"), name);
  }

  /** The name has ten characters. */
  static IntConsumer load(byte[] template, String name) throws Exception {
    byte[] code = rewrite(template, "Plugin0000", name);
    Class<?> plugin = new Classes().defineClass(null, code, 0, code.length);
    return (IntConsumer) plugin.getConstructor().newInstance();
  }
}
