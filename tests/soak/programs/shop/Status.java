package shop;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import javax.management.JMException;
import javax.management.ObjectName;

/** Serves the JVM's own counters. */
public class Status extends HttpServlet {
  private static Object read(String name) throws JMException {
    switch (name) {
      case "/deployments":
        return System.getProperty("shop.deployments");
      case "/loaders":
        return ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "vmMetaspace",
            new Object[] {new String[] {"show-loaders", "scale=1"}},
            new String[] {String[].class.getName()});
      default:
        return ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
    }
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    try {
      response.getWriter().print(read(request.getPathInfo()));
    } catch (JMException error) {
      throw new ServletException(error);
    }
  }
}
