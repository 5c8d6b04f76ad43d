import java.util.Map;
import org.cometd.bayeux.server.BayeuxServer;
import org.cometd.server.BayeuxServerImpl;
import org.cometd.server.http.JSONHttpTransport;
import org.cometd.server.http.jakarta.CometDServlet;
import org.cometd.server.websocket.jetty.JettyWebSocketTransport;
import org.eclipse.jetty.ee11.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Context;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Jetty;
import org.eclipse.jetty.websocket.server.WebSocketUpgradeHandler;

/** {@code CometD PORT HOLD_MS}: an open CometD server at /cometd. It prints its versions once it listens. */
public class CometD {
    public static void main(String[] args) throws Exception {
        var hold = args[1];
        var idle = 2 * Long.parseLong(hold);
        var server = new Server();

        var http = new HttpConfiguration();
        http.setSendServerVersion(false);
        // Its cache of header fields takes some 100 KB for each connection.
        http.setHeaderCacheSize(0);
        var connector = new ServerConnector(server, new HttpConnectionFactory(http));
        connector.setHost("127.0.0.1");
        connector.setPort(Integer.parseInt(args[0]));
        connector.setAcceptQueueSize(4096);
        connector.setIdleTimeout(idle);
        server.addConnector(connector);

        var context = new ServletContextHandler("/");
        context.insertHandler(WebSocketUpgradeHandler.from(server, context));
        var servlet = context.addServlet(new CometDServlet() {
            /** Jetty's own WebSocket transport looks for its context among the options. */
            @Override
            protected BayeuxServer newBayeuxServer() {
                var bayeux = super.newBayeuxServer();
                bayeux.setOption(Context.class.getName(), context.getContext());
                return bayeux;
            }
        }, "/cometd/*");
        servlet.setAsyncSupported(true);
        servlet.setInitOrder(1);
        servlet.setInitParameters(Map.of(
            "transports", JettyWebSocketTransport.class.getName() + "," + JSONHttpTransport.class.getName(),
            "timeout", hold,
            "maxInterval", hold,
            "ws.idleTimeout", String.valueOf(idle),
            "ws.cometdURLMapping", "/cometd"));
        server.setHandler(context);
        server.start();

        System.out.printf("version: %s, Jetty %s, Java %s%n",
            BayeuxServerImpl.class.getPackage().getImplementationVersion(), Jetty.VERSION,
            System.getProperty("java.version"));
    }
}
