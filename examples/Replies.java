import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** A small service whose Java heap looks fine while its process grows. */
public class Replies {
  private static final ByteBuffer CATALOGUE = ByteBuffer.allocateDirect(64 << 20);

  /** The leak: each session keeps its Deflater, and nothing ever calls end(). */
  static final class Session { final Deflater deflater = new Deflater(); }

  private static final List<Session> sessions = new ArrayList<>();

  static void compress(Deflater deflater) {
    deflater.setInput(new byte[4096]);
    deflater.finish();
    CATALOGUE.putInt(0, deflater.deflate(new byte[256]));
  }

  static void reply(int request) {
    if (request % 4 == 0) {
      Session session = new Session();
      sessions.add(session);
      compress(session.deflater);
    } else {
      Deflater deflater = new Deflater();
      compress(deflater);
      deflater.end();
    }
  }

  public static void main(String[] args) throws InterruptedException {
    for (int request = 0; request < 800; request++) {
      reply(request);
      if (request % 100 == 99) {
        System.gc();
      }
      Thread.sleep(5);
    }
  }
}
