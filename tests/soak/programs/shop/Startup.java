package shop;

import jakarta.servlet.ServletContextEvent;
import jakarta.servlet.ServletContextListener;
import java.util.ArrayList;
import java.util.List;

/** Loads the shop's entities at each deployment, as a persistence framework would. */
public class Startup implements ServletContextListener {
  private final List<Class<?>> entities = new ArrayList<>();

  @Override
  public void contextInitialized(ServletContextEvent event) {
    while (getClass().getResource("Entity" + entities.size() + ".class") != null) {
      try {
        entities.add(Class.forName("shop.Entity" + entities.size()));
      } catch (ClassNotFoundException error) {
        throw new IllegalStateException(error);
      }
    }
    // A system property outlives the deployment without pinning it.
    System.setProperty(
        "shop.deployments", Integer.toString(Integer.getInteger("shop.deployments", 0) + 1));
    if (Boolean.getBoolean("shop.flushOnExit")) {
      // This is the leak: the hook is never removed.
      Runtime.getRuntime().addShutdownHook(new Thread(entities::clear));
    }
  }
}
