<?xml version="1.0" encoding="UTF-8"?>
<!-- The CometD Java client. Only the dependencies are used: see setup_java in tools/setup.sh. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cometgw</groupId>
  <artifactId>java-client</artifactId>
  <version>0</version>
  <properties>
    <cometd.version>9.0.0</cometd.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.cometd.java</groupId>
      <artifactId>cometd-java-client-http-jetty</artifactId>
      <version>${cometd.version}</version>
    </dependency>
    <dependency>
      <groupId>org.cometd.java</groupId>
      <artifactId>cometd-java-client-websocket-jakarta</artifactId>
      <version>${cometd.version}</version>
    </dependency>
    <dependency>
      <!-- The client's default JSON parser. -->
      <groupId>org.eclipse.jetty</groupId>
      <artifactId>jetty-util-ajax</artifactId>
      <version>12.1.2</version>
    </dependency>
    <dependency>
      <!-- An implementation of Jakarta WebSocket. -->
      <groupId>org.eclipse.jetty.ee10.websocket</groupId>
      <artifactId>jetty-ee10-websocket-jakarta-client</artifactId>
      <version>12.1.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
    </dependency>
    <dependency>
      <!-- For comeback.test.mjs: npm has no CometD before 3.1. -->
      <groupId>org.cometd.javascript</groupId>
      <artifactId>cometd-javascript-common</artifactId>
      <version>2.9.1</version>
      <type>war</type>
    </dependency>
  </dependencies>
</project>
