import org.apache.activemq.ActiveMQConnectionMetaData;
import org.apache.activemq.broker.BrokerService;

/** {@code Broker AMQP_PORT WEBSOCKET_PORT OPENWIRE_PORT}: ActiveMQ in memory. It prints its version once it listens. */
public class Broker {
    public static void main(String[] args) throws Exception {
        var broker = new BrokerService();
        broker.setUseJmx(false);
        broker.setPersistent(false);
        broker.setAdvisorySupport(false);
        broker.addConnector("amqp://127.0.0.1:" + args[0] + "?transport.transformer=jms");
        broker.addConnector("ws://127.0.0.1:" + args[1] + "?websocket.maxIdleTime=3600000");
        broker.addConnector("tcp://127.0.0.1:" + args[2]);
        broker.start();
        System.out.println("version: " + ActiveMQConnectionMetaData.PROVIDER_VERSION);
        broker.waitUntilStopped();
    }
}
