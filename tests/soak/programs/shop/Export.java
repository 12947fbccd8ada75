package shop;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.GZIPOutputStream;

/** Serves the orders as a compressed file. */
public class Export extends HttpServlet {
  private static final Map<Long, GZIPOutputStream> open = new ConcurrentHashMap<>();
  private static final AtomicLong lastId = new AtomicLong();

  /** Returns null if the export was cancelled. */
  private static byte[] pack(HttpServletRequest request) throws IOException {
    long id = lastId.incrementAndGet();
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    GZIPOutputStream stream = new GZIPOutputStream(file);
    open.put(id, stream);
    if (request.getParameter("wait") != null) {
      // This stands in for a slow database.
      LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(Long.parseLong(request.getParameter("wait"))));
    }
    if (request.getParameter("cancel") != null) {
      // This is the leak: the stream stays open, and in the map.
      return null;
    }
    for (int order = 0; order < 50; order++) {
      stream.write((id + "," + order + ",paid\n").getBytes());
    }
    open.remove(id).close();
    return file.toByteArray();
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    byte[] file = pack(request);
    if (file == null) {
      response.setStatus(HttpServletResponse.SC_CONFLICT);
      return;
    }
    response.setContentType("application/gzip");
    response.getOutputStream().write(file);
  }
}
