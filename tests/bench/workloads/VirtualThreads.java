import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Starts virtual threads that do nothing but yield. It needs JDK 21. */
public class VirtualThreads {
  public static void main(String[] args) {
    for (int batch = 0; batch < 150; batch++) {
      try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
        for (int task = 0; task < 2000; task++) {
          threads.execute(() -> {
            for (int turn = 0; turn < 5; turn++) Thread.yield();
          });
        }
      }
    }
  }
}
