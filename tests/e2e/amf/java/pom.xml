<?xml version="1.0" encoding="UTF-8"?>
<!-- BlazeDS on Jetty, with a JMS client. Only the dependencies are used: see setup_java in tools/setup.sh. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cometgw</groupId>
  <artifactId>blazeds</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.flex.blazeds</groupId>
      <artifactId>flex-messaging-core</artifactId>
      <version>4.8.0</version>
    </dependency>
    <!-- BlazeDS needs javax.servlet and javax.jms, hence Jetty's ee8 and ActiveMQ 5. -->
    <dependency>
      <groupId>org.eclipse.jetty.ee8</groupId>
      <artifactId>jetty-ee8-servlet</artifactId>
      <version>12.1.15</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-client</artifactId>
      <version>5.19.9</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <version>2.22.4</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>
</project>
