import flex.messaging.HttpFlexSession;
import flex.messaging.MessageBroker;
import flex.messaging.MessageBrokerServlet;
import flex.messaging.security.LoginCommand;
import java.security.Principal;
import java.util.List;
import javax.servlet.ServletConfig;
import org.eclipse.jetty.ee8.servlet.DefaultServlet;
import org.eclipse.jetty.ee8.servlet.ServletContextHandler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Jetty;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/**
 * {@code BlazeDS PORT SERVICES_FILE WWW STREAMS}: BlazeDS at /messagebroker, and the files of WWW beside it. It prints its
 * versions once it listens.
 */
public class BlazeDS {
    private static final int JETTY_THREADS = 200;
    private static final int IDLE_MS = 3_600_000;

    public static void main(String[] args) throws Exception {
        // Each stream keeps a thread of the container.
        var server = new Server(new QueuedThreadPool(JETTY_THREADS + Integer.parseInt(args[3])));
        var http = new HttpConfiguration();
        http.setSendServerVersion(false);
        // Its cache of header fields takes some 100 KB for each connection.
        http.setHeaderCacheSize(0);
        var connector = new ServerConnector(server, new HttpConnectionFactory(http));
        connector.setHost("127.0.0.1");
        connector.setPort(Integer.parseInt(args[0]));
        connector.setAcceptQueueSize(4096);
        connector.setIdleTimeout(IDLE_MS);
        server.addConnector(connector);

        var context = new ServletContextHandler(ServletContextHandler.SESSIONS);
        context.setResourceBase(args[2]);
        context.addEventListener(new HttpFlexSession());
        context.addServlet(DefaultServlet.class, "/");
        var broker = context.addServlet(MessageBrokerServlet.class, "/messagebroker/*");
        broker.setInitParameter("services.configuration.file", args[1]);
        broker.setInitOrder(1);
        server.setHandler(context);
        server.start();

        System.out.printf("version: %s, Jetty %s, Java %s%n",
            MessageBroker.class.getPackage().getImplementationVersion(), Jetty.VERSION,
            System.getProperty("java.version"));
    }

    /** Lets in anybody whose password is "secret". */
    public static class Login implements LoginCommand {
        @Override
        public Principal doAuthentication(String user, Object password) {
            return "secret".equals(password) ? () -> user : null;
        }

        @Override
        public boolean doAuthorization(Principal user, List roles) {
            return true;
        }

        @Override
        public boolean logout(Principal user) {
            return true;
        }

        @Override
        public void start(ServletConfig config) {}

        @Override
        public void stop() {}
    }
}
