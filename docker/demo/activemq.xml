<?xml version="1.0" encoding="UTF-8"?>
<!-- The demo's broker: on disk, so that orders and fills outlive a restart, and open to whoever is on the compose network. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" dataDirectory="/opt/apache-activemq/data" useJmx="false">
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://0.0.0.0:61616"/>
      <!-- Without this transformer, JMS consumers get the raw AMQP encoding of what browsers send. -->
      <transportConnector name="amqp" uri="amqp://0.0.0.0:5672?transport.transformer=jms"/>
    </transportConnectors>
  </broker>
</beans>
