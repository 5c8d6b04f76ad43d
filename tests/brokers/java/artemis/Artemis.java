import java.util.Locale;
import java.util.Set;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.security.CheckType;
import org.apache.activemq.artemis.core.security.Role;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.settings.impl.AddressFullMessagePolicy;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager;

/** {@code Artemis AMQP_PORT OPENWIRE_PORT}: a broker in the current folder. With port 0 it only starts and stops. */
public class Artemis {
    private static final String AMQP_OPTIONS = "?protocols=AMQP;amqpCredits=1000;amqpLowCredits=300"
            + ";amqpMinLargeMessageSize=102400;amqpDuplicateDetection=true"
            + ";tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576";

    public static void main(String[] args) throws Exception {
        var server = ActiveMQServers.newActiveMQServer(configuration(args[1]), null, new GuestOnly());
        Locked.configure(server);
        server.start();
        if (!server.isActive()) {
            System.exit(1);
        }
        Locked.administer(server);

        // Last, since whoever started us takes an open AMQP port to mean ready.
        server.getRemotingService().createAcceptor("amqp", "tcp://127.0.0.1:" + args[0] + AMQP_OPTIONS).start();

        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(server)));
        if (args[0].equals("0")) {
            System.exit(0);
        }
        Thread.currentThread().join();
    }

    private static void stop(ActiveMQServer server) {
        try {
            server.stop();
        } catch (Exception failure) {
            failure.printStackTrace();
        }
    }

    /**
     * What {@code artemis create} writes, but for the journal, which is small and needs no libaio, and the limit on
     * disk use, which would stop producers on a machine whose disk is nearly full.
     */
    private static Configuration configuration(String openWirePort) throws Exception {
        var addresses = new AddressSettings()
                .setDeadLetterAddress(SimpleString.of("DLQ"))
                .setExpiryAddress(SimpleString.of("ExpiryQueue"))
                .setRedeliveryDelay(0)
                .setAddressFullMessagePolicy(AddressFullMessagePolicy.PAGE)
                .setMaxSizeBytes(-1)
                .setPageSizeBytes(10 << 20)
                .setMaxReadPageBytes(20 << 20)
                .setAutoCreateQueues(true)
                .setAutoCreateAddresses(true)
                .setAutoDeleteQueues(false)
                .setAutoDeleteAddresses(false);
        var protocol = System.getenv().getOrDefault("JMS_CLIENT", "openwire").toUpperCase(Locale.ROOT);
        var openWire = "tcp://127.0.0.1:" + openWirePort + "?protocols=" + protocol + ";supportAdvisory=false"
                + ";suppressInternalManagementObjects=false";
        return new ConfigurationImpl()
                .setJMXManagementEnabled(false)
                .setJournalType(JournalType.NIO)
                .setJournalFileSize(2 << 20)
                .setMaxDiskUsage(-1)
                .setMaxRedeliveryRecords(1)
                .addAddressSetting("#", addresses)
                // An operator's addition, which docs/delivery.md asks for on the address of a source_queue.
                .addAddressSetting("*.*.single", new AddressSettings().setDefaultMaxConsumers(1))
                .addQueueConfiguration(QueueConfiguration.of("DLQ").setRoutingType(RoutingType.ANYCAST))
                .addQueueConfiguration(QueueConfiguration.of("ExpiryQueue").setRoutingType(RoutingType.ANYCAST))
                .addAcceptorConfiguration("openwire", openWire);
    }

    private static class GuestOnly implements ActiveMQSecurityManager {
        @Override
        public boolean validateUser(String user, String password) {
            return "guest".equals(user) && "guest".equals(password);
        }

        @Override
        public boolean validateUserAndRole(String user, String password, Set<Role> roles, CheckType check) {
            return validateUser(user, password);
        }
    }
}
