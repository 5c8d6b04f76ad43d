import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;

/** The JMS client library that pom.xml has put on the class path. */
class Provider {
    private final ConnectionFactory confirming;
    private final ConnectionFactory hurried;

    Provider(String client, String url) throws ReflectiveOperationException {
        switch (client) {
            case "openwire" -> {
                var type = "org.apache.activemq.ActiveMQConnectionFactory";
                hurried = factory(type, url + "?jms.watchTopicAdvisories=false&jms.closeTimeout=0");
                confirming = factory(type, url + "?jms.watchTopicAdvisories=false&jms.alwaysSyncSend=true");
            }
            case "core" -> {
                var type = "org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory";
                hurried = factory(type, url);
                confirming = factory(type, url + "?blockOnNonDurableSend=true");
            }
            case "qpid" -> {
                var type = "org.apache.qpid.jms.JmsConnectionFactory";
                hurried = factory(type, url);
                confirming = factory(type, url + "?jms.forceSyncSend=true");
            }
            default -> throw new IllegalArgumentException("unknown JMS client " + client);
        }
    }

    private static ConnectionFactory factory(String type, String url) throws ReflectiveOperationException {
        return (ConnectionFactory) Class.forName(type).getConstructor(String.class).newInstance(url);
    }

    /** Each send on it waits until the broker has the message. */
    Connection connect() throws JMSException {
        return confirming.createConnection("guest", "guest");
    }

    /** As the library has it by default: a send waits only if it is persistent, and outside a transaction. */
    Connection connectInHaste() throws JMSException {
        return hurried.createConnection("guest", "guest");
    }
}
