<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0" metadata-complete="true">
  <absolute-ordering/>
  <listener><listener-class>shop.Startup</listener-class></listener>
  <servlet><servlet-name>export</servlet-name><servlet-class>shop.Export</servlet-class></servlet>
  <servlet><servlet-name>status</servlet-name><servlet-class>shop.Status</servlet-class></servlet>
  <servlet-mapping><servlet-name>export</servlet-name><url-pattern>/export</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>status</servlet-name><url-pattern>/status/*</url-pattern></servlet-mapping>
</web-app>
