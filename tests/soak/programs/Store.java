import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;

/** A key-value store behind HTTP. Takes its folder and a port. */
public class Store {
  final RocksDB database;

  Store(String folder) throws RocksDBException {
    RocksDB.loadLibrary();
    Options options = new Options().setCreateIfMissing(true).setWriteBufferSize(16 << 20);
    options.setTableFormatConfig(new BlockBasedTableConfig().setBlockCache(new LRUCache(16 << 20)));
    database = RocksDB.open(options, folder);
  }

  /** Returns the first key with the prefix, or null. */
  byte[] find(String prefix) {
    RocksIterator iterator = database.newIterator();
    iterator.seek(prefix.getBytes());
    if (!iterator.isValid() || !new String(iterator.key()).startsWith(prefix)) {
      // This is the leak: the iterator is not closed.
      return null;
    }
    byte[] key = iterator.key();
    iterator.close();
    return key;
  }

  private byte[] answer(String verb, String key, byte[] body) throws RocksDBException {
    switch (verb) {
      case "put":
        database.put(key.getBytes(), body);
        return key.getBytes();
      case "get":
        return database.get(key.getBytes());
      case "find":
        return find(key);
      case "property":
        return database.getProperty(key).getBytes();
      default:
        return null;
    }
  }

  private void handle(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getPath().split("/");
    try {
      byte[] reply = answer(path[1], path[2], exchange.getRequestBody().readAllBytes());
      if (reply == null) {
        exchange.sendResponseHeaders(404, -1);
      } else {
        exchange.sendResponseHeaders(200, reply.length);
        exchange.getResponseBody().write(reply);
      }
    } catch (RocksDBException error) {
      throw new IOException(error);
    } finally {
      exchange.close();
    }
  }

  public static void main(String[] arguments) throws IOException, RocksDBException {
    Store store = new Store(arguments[0]);
    HttpServer server =
        HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[1])), 0);
    server.createContext("/", store::handle);
    server.start();
  }
}
