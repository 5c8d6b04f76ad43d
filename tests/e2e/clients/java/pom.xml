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
      <!-- An implementation of Jakarta WebSocket. -->
      <groupId>org.apache.tomcat.embed</groupId>
      <artifactId>tomcat-embed-websocket</artifactId>
      <version>10.1.48</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>
</project>
