package seep;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Loads classes from a jar in memory, out of sight of the application and its own copy of ASM. */
final class JarLoader extends ClassLoader {
  private final Map<String, byte[]> files = new HashMap<>();

  JarLoader(byte[] jar) throws IOException {
    super(null);
    byte[] buffer = new byte[4096];
    try (ZipInputStream in = new ZipInputStream(new ByteArrayInputStream(jar))) {
      for (ZipEntry entry; (entry = in.getNextEntry()) != null;) {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        for (int count; (count = in.read(buffer)) > 0;) content.write(buffer, 0, count);
        files.put(entry.getName(), content.toByteArray());
      }
    }
  }

  /** Returns null if the jar lacks the class. */
  byte[] codeOf(String name) {
    return files.get(name.replace('.', '/').concat(".class"));
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    byte[] code = codeOf(name);
    if (code == null)
      throw new ClassNotFoundException(name);
    return defineClass(name, code, 0, code.length);
  }
}
