import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;

/** Sleeps, waits for locks, deadlocks or yields, as its first argument says. */
public class Waits {
  static final class Ledger {}

  private static final ReentrantLock audit = new ReentrantLock();
  private static final Ledger ledger = new Ledger();
  private static final CountDownLatch holders = new CountDownLatch(2);

  interface Body {
    void run() throws Exception;
  }

  static Thread start(String name, Body body) {
    Thread thread = new Thread(() -> {
      try {
        body.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    }, name);
    thread.start();
    return thread;
  }

  static void nap(long millis) throws Exception {
    Thread.sleep(millis);
  }

  /** Naps in compiled code, and prints the nanoseconds. */
  static void napLong() throws Exception {
    for (int call = 0; call < 20000; call++) nap(0);
    long start = System.nanoTime();
    nap(700);
    System.out.println(System.nanoTime() - start);
  }

  static void awaitWork() throws Exception {
    holders.await();
  }

  static void takeAudit() {
    audit.lock();
    audit.unlock();
  }

  static void contend() throws Exception {
    for (int round = 0; round < 10; round++) {
      audit.lock();
      Thread waiter = start("auditor", Waits::takeAudit);
      while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
      Thread.sleep(20);
      audit.unlock();
      waiter.join();
    }
  }

  static void post() throws Exception {
    synchronized (ledger) {
      holders.countDown();
      holders.await();
      takeAudit();
    }
  }

  static void check() throws Exception {
    audit.lock();
    holders.countDown();
    holders.await();
    synchronized (ledger) {
      audit.unlock();
    }
  }

  static void descend(int depth, int rounds) {
    if (depth > 0) {
      descend(depth - 1, rounds);
      return;
    }
    for (int round = 0; round < rounds; round++) {
      Thread.yield();
      for (int call = 0; call < 5; call++) Events.hashAll();
    }
  }

  static void handleRequest() {
    descend(150, 20);
  }

  static void virtual() throws Exception {
    ExecutorService pool =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int request = 0; request < 200; request++) {
      Future<?> other = pool.submit(Waits::handleRequest);
      pool.submit(Waits::handleRequest).get();
      other.get();
    }
  }

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "virtual":
        virtual();
        break;
      case "deadlock":
        start("a-poster-with-a-long-name", Waits::post);
        start("checker", Waits::check);
        holders.await();
        Clock.say("ready");
        break;
      default:
        start("worker", Waits::awaitWork);
        start("napper", Waits::napLong).join();
        contend();
        for (int round = 0; round < 30; round++) Events.makeGarbage();
        holders.countDown();
        holders.countDown();
    }
  }
}
