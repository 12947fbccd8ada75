import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** A service to attach to. Its leaking method is compiled before it says "ready". */
public final class Running {
  private static final List<Deflater> kept = new ArrayList<>();

  private static Deflater leakDeflater() {
    return new Deflater(); // line of leakDeflater
  }

  private static void churn() {
    while (true) {
      leakDeflater().end();
      Thread helper = new Thread(() -> kept.hashCode());
      helper.start();
      if (new byte[1 << 20].hashCode() % 64 == 0)
        System.gc();
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int i = 0; i < 6000; i++) leakDeflater().end();
    Clock.pause(0); // loads the manual clock before seep comes
    Clock.say("ready");
    if (arguments.length > 0)
      churn();
    while (true) {
      Clock.awaitTest();
      serve();
    }
  }

  private static void serve() throws InterruptedException {
    for (int step = 0; step < 200; step++) {
      Deflater deflater = leakDeflater();
      deflater.setInput(new byte[1 << 16]);
      deflater.deflate(new byte[1 << 10]);
      kept.add(deflater);
      Clock.pause(10);
    }
  }
}
