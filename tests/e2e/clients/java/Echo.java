import jakarta.websocket.ContainerProvider;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.cometd.bayeux.Message;
import org.cometd.client.BayeuxClient;
import org.cometd.client.ext.AckExtension;
import org.cometd.client.http.jetty.JettyHttpClientTransport;
import org.cometd.client.transport.ClientTransport;
import org.cometd.client.websocket.jakarta.WebSocketTransport;
import org.eclipse.jetty.client.HttpClient;

/** Echo URL TRANSPORT: the CometD Java client, repeating what comes on /ping/* on /pong until it hears "stop". */
public final class Echo {
    public static void main(String[] args) {
        try {
            echo(new BayeuxClient(args[0], transport(args[1])));
            System.exit(0); // Jetty's threads would keep the program alive
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    private static ClientTransport transport(String name) throws Exception {
        if (name.equals("websocket"))
            return new WebSocketTransport(new HashMap<>(Map.of(WebSocketTransport.PERMESSAGE_DEFLATE_OPTION, true)), null,
                    ContainerProvider.getWebSocketContainer());
        HttpClient http = new HttpClient();
        http.start();
        return new JettyHttpClientTransport(null, http);
    }

    private static void echo(BayeuxClient client) throws Exception {
        client.addExtension(new AckExtension());
        CompletableFuture<Message> handshake = new CompletableFuture<>();
        client.handshake(handshake::complete);
        require(handshake.get());

        CompletableFuture<Message> subscribe = new CompletableFuture<>();
        CompletableFuture<Void> stop = new CompletableFuture<>();
        client.getChannel("/ping/*").subscribe((channel, message) -> {
            if ("stop".equals(message.getData()))
                stop.complete(null);
            else
                client.getChannel("/pong").publish(message.getData());
        }, subscribe::complete);
        require(subscribe.get());
        System.out.println("ready on " + client.getTransport().getName());

        stop.get();
        CompletableFuture<Message> disconnect = new CompletableFuture<>();
        client.disconnect(disconnect::complete);
        require(disconnect.get());
    }

    private static void require(Message reply) {
        if (!reply.isSuccessful())
            throw new IllegalStateException("refused: " + reply);
    }
}
