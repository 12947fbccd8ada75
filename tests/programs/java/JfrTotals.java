import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordingFile;

/**
 * Reads a JFR file with the JDK's own reader. Prints "TYPE AMOUNT" for the events whose stacks have
 * a method of this name, and as the type "live" what was allocated there and not freed.
 */
public class JfrTotals {
  static boolean passes(RecordedEvent event, String method) {
    if (event.getStackTrace() == null)
      return false;
    for (RecordedFrame frame : event.getStackTrace().getFrames()) {
      if (frame.getMethod().getName().equals(method))
        return true;
    }
    return false;
  }

  public static void main(String[] args) throws Exception {
    Map<String, Long> totals = new HashMap<>();
    Map<Long, Long> blocks = new HashMap<>();
    for (RecordedEvent event : RecordingFile.readAllEvents(Paths.get(args[0]))) {
      String type = event.getEventType().getName();
      if (type.equals("profiler.Free"))
        blocks.remove(event.getLong("address"));
      if (!passes(event, args[1]))
        continue;
      if (type.equals("profiler.Malloc"))
        blocks.put(event.getLong("address"), event.getLong("size"));
      totals.merge(type, event.hasField("duration") ? event.getDuration().toNanos() : 1, Long::sum);
    }
    totals.put("live", blocks.values().stream().mapToLong(size -> size).sum());
    totals.forEach((type, amount) -> System.out.println(type + " " + amount));
  }
}
