<?xml version="1.0" encoding="UTF-8"?>
<!-- Spring's STOMP client. Only the dependencies are used: see setup_java in tools/setup.sh. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cometgw</groupId>
  <artifactId>spring-client</artifactId>
  <version>0</version>
  <properties>
    <spring.version>6.2.11</spring.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-websocket</artifactId>
      <version>${spring.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-messaging</artifactId>
      <version>${spring.version}</version>
    </dependency>
    <dependency>
      <!-- An implementation of Jakarta WebSocket: the one that Spring Boot brings. -->
      <groupId>org.apache.tomcat.embed</groupId>
      <artifactId>tomcat-embed-websocket</artifactId>
      <version>10.1.46</version>
    </dependency>
  </dependencies>
</project>
