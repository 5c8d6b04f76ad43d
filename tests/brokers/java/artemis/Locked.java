import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayInputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.deployers.impl.FileConfigurationParser;
import org.apache.activemq.artemis.core.security.CheckType;
import org.apache.activemq.artemis.core.security.Role;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.impl.AddressInfo;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager;

/** The locked-down form: see locked.sh. The recipe is a part of broker.xml. Otherwise each method does nothing. */
public class Locked {
    private static final Path RECIPE = Path.of("recipe");
    private static final boolean CHOSEN = "locked".equals(System.getenv("BROKER_FORM")) && Files.exists(RECIPE);

    /** Before the broker starts. */
    static void configure(ActiveMQServer server) throws Exception {
        if (!CHOSEN) {
            return;
        }
        var recipe = recipe();
        var configuration = server.getConfiguration();
        configuration.getAddressSettings().get("#").setAutoCreateAddresses(false).setAutoCreateQueues(false);
        configuration.setSecurityRoles(recipe.getSecurityRoles());
        configuration.setTemporaryQueueNamespace(recipe.getTemporaryQueueNamespace());
        configuration.setConnectorConfigurations(recipe.getConnectorConfigurations());
        configuration.setConnectionRouters(recipe.getConnectionRouters());
        recipe.getAddressSettings().forEach(configuration::addAddressSetting);
        recipe.getAddressConfigurations().forEach(configuration::addAddressConfiguration);
        recipe.getAcceptorConfigurations().forEach(configuration::addAcceptorConfiguration);
        server.setSecurityManager(new Accounts());
    }

    /** Once it has started: takes {@code PUT /recipe}, {@code /queue} and {@code /topic} on ADMIN_PORT. */
    static void administer(ActiveMQServer server) throws Exception {
        if (!CHOSEN) {
            return;
        }
        int port = Integer.parseInt(System.getenv("ADMIN_PORT"));
        var http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        http.createContext("/", request -> {
            try (request) {
                var body = new String(request.getRequestBody().readAllBytes());
                change(server, request.getRequestURI().getPath().substring(1), body);
                request.sendResponseHeaders(204, -1);
            } catch (Exception failure) {
                failure.printStackTrace();
            }
        });
        http.start();
    }

    private static void change(ActiveMQServer server, String what, String body) throws Exception {
        switch (what) {
            case "recipe" -> {
                Files.writeString(RECIPE, body);
                server.getSecurityRepository().swap(recipe().getSecurityRoles().entrySet());
            }
            case "topic" -> server.addOrUpdateAddressInfo(new AddressInfo(SimpleString.of(body), RoutingType.MULTICAST));
            default -> {
                var type = body.contains("::") ? RoutingType.MULTICAST : RoutingType.ANYCAST; // TOPIC::QUEUE
                server.createQueue(QueueConfiguration.of(body).setRoutingType(type).setAutoCreateAddress(true), true);
            }
        }
    }

    /** The broker's own parser checks it against its schema. */
    private static Configuration recipe() throws Exception {
        var xml = "<core xmlns='urn:activemq:core'>" + Files.readString(RECIPE) + "</core>";
        return new FileConfigurationParser().parseMainConfig(new ByteArrayInputStream(xml.getBytes()));
    }

    /** guest may do anything, and cometgw has the role of that name. */
    private static class Accounts implements ActiveMQSecurityManager {
        @Override
        public boolean validateUser(String user, String password) {
            return ("guest".equals(user) || "cometgw".equals(user)) && user.equals(password);
        }

        @Override
        public boolean validateUserAndRole(String user, String password, Set<Role> roles, CheckType check) {
            boolean granted = roles.stream().anyMatch(role -> role.getName().equals(user) && check.hasRole(role));
            return validateUser(user, password) && (granted || user.equals("guest"));
        }
    }
}
