import java.io.File;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.policy.ConstantPendingMessageLimitStrategy;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.security.SimpleAuthenticationPlugin;

/** {@code Classic AMQP_PORT OPENWIRE_PORT}: a broker in the current folder. With port 0 it only starts and stops. */
public class Classic {
    public static void main(String[] args) throws Exception {
        var broker = new BrokerService();
        broker.setUseJmx(false);
        broker.setDataDirectoryFile(new File("data"));
        broker.setDestinationPolicy(shippedPolicy());
        broker.getSystemUsage().getMemoryUsage().setPercentOfJvmHeap(70);
        broker.getSystemUsage().getStoreUsage().setLimit(4L << 30);
        broker.getSystemUsage().getTempUsage().setLimit(1L << 30);
        var guestOnly = new SimpleAuthenticationPlugin();
        guestOnly.setUserPasswords(Map.of("guest", "guest"));
        guestOnly.setUserGroups(Map.of("guest", Set.of()));
        broker.setPlugins(new BrokerPlugin[] {guestOnly});
        broker.addConnector("tcp://127.0.0.1:" + args[1]);
        if (System.getenv("STOMP_PORT") != null && !args[0].equals("0")) {
            broker.addConnector("ws://127.0.0.1:" + System.getenv("STOMP_PORT"));
        }
        Locked.configure(broker);
        broker.start();
        Locked.administer(broker);

        // Last, since whoever started us takes an open AMQP port to mean ready.
        var transformer = System.getenv().getOrDefault("ACTIVEMQ_TRANSFORMER", "jms");
        var amqp = "amqp://127.0.0.1:" + args[0] + "?transport.transformer=" + transformer;
        broker.startTransportConnector(broker.addConnector(amqp));

        if (args[0].equals("0")) {
            broker.stop();
        }
        broker.waitUntilStopped();
    }

    /** As in the shipped activemq.xml: a topic consumer that is 1,000 messages behind its credit loses the oldest. */
    private static PolicyMap shippedPolicy() {
        var limit = new ConstantPendingMessageLimitStrategy();
        limit.setLimit(1000);
        var everyTopic = new PolicyEntry();
        everyTopic.setPendingMessageLimitStrategy(limit);
        var policy = new PolicyMap();
        policy.put(new ActiveMQTopic(">"), everyTopic);
        return policy;
    }
}
