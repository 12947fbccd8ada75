import com.github.luben.zstd.ZstdOutputStream;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.io.ByteArrayOutputStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.List;

/** Leaks planted in the use of real libraries, each beside a correct use of the same calls. */
public class Libraries {
  private static final List<Object> kept = new ArrayList<>();
  private static final String QUERY =
      "SELECT '" + new String(new char[20000]).replace('\0', 'x') + "'";

  static void leakBuffer(ByteBufAllocator allocator) {
    allocator.directBuffer(Service.PER_STEP).writeZero(Service.PER_STEP); // line of leakBuffer
  }

  static void useBuffers(ByteBufAllocator allocator) {
    allocator.directBuffer(Service.PER_STEP / 4).release();
    leakBuffer(allocator);
  }

  static void leakCompressor() throws Exception {
    ZstdOutputStream stream = new ZstdOutputStream(new ByteArrayOutputStream(), 1);
    stream.write(new byte[100]); // line of leakCompressor
    kept.add(stream);
  }

  static void useCompressors(int step) throws Exception {
    try (ZstdOutputStream stream = new ZstdOutputStream(new ByteArrayOutputStream(), 1)) {
      stream.write(new byte[100]);
    }
    if (step % 10 == 0) {
      leakCompressor();
    }
  }

  static void leakStatement(Connection database) throws Exception {
    database.prepareStatement(QUERY); // line of leakStatement
  }

  static void useStatements(Connection database) throws Exception {
    database.prepareStatement(QUERY).close();
    leakStatement(database);
  }

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "netty":
        Service.serve(step -> useBuffers(new UnpooledByteBufAllocator(true, true)));
        break;
      case "zstd":
        Service.serve(Libraries::useCompressors);
        break;
      case "sqlite":
        Connection database = DriverManager.getConnection("jdbc:sqlite::memory:");
        Service.serve(step -> useStatements(database));
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
  }
}
