<%@ page session="false" contentType="text/html" %>
<h1>Page ${param.page}</h1>
<% for (int row = 0; row < 150; row++) { %><p>Article <%= row %></p><% } %>
