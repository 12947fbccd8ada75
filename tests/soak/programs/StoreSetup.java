import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.rocksdb.RocksDBException;

/**
 * Fills a store, and prints the bytes that one open iterator takes, which RocksDB does not count.
 * Takes the folder, the number of keys and the size of a value.
 */
public class StoreSetup {
  private static final int ITERATORS = 20_000;

  private static long residentBytes() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return 1024 * Long.parseLong(status.split("RssAnon:")[1].split("kB")[0].trim());
  }

  private static void leaveIteratorsOpen(Store store) {
    for (int i = 0; i < ITERATORS; i++) {
      store.find("00000000-draft");
    }
  }

  public static void main(String[] arguments) throws IOException, RocksDBException {
    Store store = new Store(arguments[0]);
    Random random = new Random(1);
    byte[] value = new byte[Integer.parseInt(arguments[2])];
    random.nextBytes(value);
    for (int key = 0; key < Integer.parseInt(arguments[1]); key++) {
      store.database.put(String.format("%08d", key).getBytes(), value);
    }
    store.database.compactRange();

    // The first round uses up the free space that the memtables left in the heap.
    leaveIteratorsOpen(store);
    long before = residentBytes();
    leaveIteratorsOpen(store);
    System.out.println((residentBytes() - before) / ITERATORS);
  }
}
