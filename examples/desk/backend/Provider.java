import com.rabbitmq.jms.admin.RMQConnectionFactory;
import com.rabbitmq.jms.admin.RMQDestination;
import com.rabbitmq.jms.client.HandleAnyReplyToStrategy;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;

/** All that differs between the JMS providers: what an application server would look up in JNDI. */
interface Provider {
    ConnectionFactory factory() throws JMSException;

    Destination topic(Session session, String name) throws JMSException;

    Destination queue(Session session, String name) throws JMSException;

    static Provider of(String url) {
        return url.startsWith("amqp") ? new RabbitMq(url) : new ActiveMq(url);
    }

    /** OpenWire. */
    record ActiveMq(String url) implements Provider {
        public ConnectionFactory factory() {
            return new ActiveMQConnectionFactory(url);
        }

        public Destination topic(Session session, String name) throws JMSException {
            return session.createTopic(name);
        }

        public Destination queue(Session session, String name) throws JMSException {
            return session.createQueue(name);
        }
    }

    /** AMQP 0-9-1. On its own destinations this client sends serialized Java; on these, plain bodies. */
    record RabbitMq(String url) implements Provider {
        public ConnectionFactory factory() throws JMSException {
            var factory = new RMQConnectionFactory();
            factory.setUri(url);
            factory.setReplyToStrategy(HandleAnyReplyToStrategy.INSTANCE);
            factory.setAmqpPropertiesCustomiser((properties, message) -> properties.contentType("application/json"));
            return factory;
        }

        public Destination topic(Session session, String name) {
            return new RMQDestination(name, "amq.topic", name, null);
        }

        public Destination queue(Session session, String name) throws JMSException {
            session.createQueue(name); // declares it
            return new RMQDestination(name, "", name, name);
        }
    }
}
