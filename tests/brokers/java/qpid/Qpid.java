import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import javax.security.auth.Subject;
import org.apache.qpid.server.SystemLauncher;
import org.apache.qpid.server.SystemLauncherListener.DefaultSystemLauncherListener;
import org.apache.qpid.server.model.Broker;
import org.apache.qpid.server.model.Exchange;
import org.apache.qpid.server.model.Queue;
import org.apache.qpid.server.model.SystemConfig;
import org.apache.qpid.server.model.VirtualHost;
import org.apache.qpid.server.security.SubjectExecutionContext;

/**
 * {@code Qpid AMQP_PORT ADMIN_PORT}: a broker in the current folder. With port 0 it only starts and stops.
 *
 * <p>As shipped, it makes nothing on first use. {@code PUT /queue} or {@code /topic} on ADMIN_PORT makes the one that
 * the body names. A topic is a fanout exchange, and {@code /queue?TOPIC} also binds the queue to one.
 */
public class Qpid extends DefaultSystemLauncherListener {
    private static final String CONFIGURATION = """
            {"name": "qpid", "modelVersion": "9.0",
             "authenticationproviders": [
               {"name": "accounts", "type": "Plain", "secureOnlyMechanisms": [],
                "users": [{"name": "guest", "type": "managed", "password": "guest"}]}],
             "ports": [
               {"name": "amqp", "port": "${qpid.amqp_port}", "bindingAddress": "127.0.0.1",
                "authenticationProvider": "accounts",
                "virtualhostaliases": [
                  {"name": "any", "type": "patternMatchingAlias", "pattern": ".*", "virtualHostNode": "default"}]}],
             "virtualhostnodes": [
               {"name": "default", "type": "JSON", "defaultVirtualHostNode": true,
                "virtualHostInitialConfiguration": "{'type': 'DERBY', 'queues': [{'name': 'DLQ'}]}"}]}
            """.replace("'", "\\\"");

    private SystemConfig<?> system;

    public static void main(String[] args) throws Exception {
        var file = Files.writeString(Path.of("initial.json"), CONFIGURATION);
        var qpid = new Qpid();
        var launcher = new SystemLauncher(qpid);
        launcher.startup(Map.of(
                "type", "JSON",
                "initialConfigurationLocation", file.toUri().toString(),
                "startupLoggedToSystemOut", false,
                "context", Map.of("qpid.amqp_port", args[0], "qpid.work_dir", Path.of("data").toAbsolutePath().toString())));
        if (args[0].equals("0")) {
            System.exit(0);
        }
        qpid.administer(Integer.parseInt(args[1]), new Subject(true, Set.of(launcher.getSystemPrincipal()), Set.of(), Set.of()));
    }

    @Override
    public void onContainerResolve(SystemConfig<?> resolved) {
        system = resolved;
    }

    @Override
    public void errorOnStartup(RuntimeException failure) {
        failure.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    private void administer(int port, Subject operator) throws Exception {
        var http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        http.createContext("/", request -> {
            try (request) {
                var name = new String(request.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
                boolean isTopic = request.getRequestURI().getPath().equals("/topic");
                var topic = request.getRequestURI().getQuery();
                SubjectExecutionContext.withSubject(operator, () -> declare(name, isTopic, topic));
                request.sendResponseHeaders(204, -1);
            } catch (RuntimeException failure) {
                failure.printStackTrace();
            }
        });
        http.start();
    }

    private void declare(String name, boolean isTopic, String boundTo) {
        VirtualHost<?> host = ((Broker<?>) system.getContainer()).findVirtualHostByName("default");
        if (host.getAttainedMessageDestination(name, false) != null) {
            return;
        }
        if (isTopic) {
            host.createChild(Exchange.class, Map.of("name", name, "type", "fanout"));
        } else {
            var deadLetters = Map.of("destination", "DLQ");
            host.createChild(Queue.class, Map.of("name", name, "maximumDeliveryAttempts", 10, "alternateBinding", deadLetters));
        }
        if (boundTo != null) {
            host.getChildByName(Exchange.class, boundTo).bind(name, name, Map.of(), false);
        }
    }
}
