import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/**
 * {@code Peer PORT BROKER_URL}: a JMS application under remote control. Each connection to PORT gets a JMS
 * connection of its own, and sends commands as lines of JSON. Each is answered, in order, with {@code {"done": ID}}
 * or {@code {"failed": CAUSE}}. What a listener receives comes as {@code {"listener": N, "message": ...}}.
 */
public class Peer {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final PrintWriter out;
    private final Provider provider;
    private Connection connection;
    private Session sending;
    private MessageProducer producer;

    public static void main(String[] args) throws Exception {
        var provider = new Provider(System.getenv("JMS_CLIENT"), args[1]);
        try (var server = new ServerSocket(Integer.parseInt(args[0]), 0, InetAddress.getLoopbackAddress())) {
            while (true) {
                var socket = server.accept();
                new Thread(() -> serve(socket, provider)).start();
            }
        }
    }

    private static void serve(Socket socket, Provider provider) {
        try (socket) {
            socket.setTcpNoDelay(true);
            var peer = new Peer(new PrintWriter(socket.getOutputStream(), true, StandardCharsets.UTF_8), provider);
            var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
            for (String line; (line = in.readLine()) != null; ) {
                peer.obey(JSON.readTree(line));
            }
            if (peer.connection != null) {
                peer.connection.close();
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
    }

    private Peer(PrintWriter out, Provider provider) {
        this.out = out;
        this.provider = provider;
    }

    private void tell(Map<String, ?> news) {
        out.println(JSON.valueToTree(news).toString());
    }

    private void obey(JsonNode command) {
        try {
            var result = switch (command.path("verb").asText()) {
                case "connect" -> connect();
                case "send" -> send(command);
                case "burst" -> burst(command);
                case "listen" -> listen(command);
                case "answer" -> answer(command);
                default -> throw new IllegalArgumentException("unknown command " + command);
            };
            tell(Map.of("done", result));
        } catch (Exception failure) {
            tell(Map.of("failed", failure.toString()));
        }
    }

    private String connect() throws JMSException {
        connection = provider.connect();
        connection.start();
        sending = newSession();
        producer = sending.createProducer(null);
        return "connected";
    }

    private Session newSession() throws JMSException {
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    private static Destination place(Session session, JsonNode command) throws JMSException {
        return command.has("topic")
                ? session.createTopic(command.get("topic").asText())
                : session.createQueue(command.get("queue").asText());
    }

    private String send(JsonNode command) throws Exception {
        if (command.has("compressed")) { // OpenWire only, and from then on
            connection.getClass().getMethod("setUseCompression", boolean.class).invoke(connection, true);
        }
        var message = Messages.make(sending, command);
        int priority = command.path("priority").asInt(Message.DEFAULT_PRIORITY);
        long ttl = command.path("ttl").asLong();
        producer.send(place(sending, command), message, deliveryMode(command), priority, ttl);
        return message.getJMSMessageID();
    }

    private static int deliveryMode(JsonNode command) {
        return command.path("persistent").asBoolean(true) ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
    }

    /** Persistent messages go in one transaction. The others are waited for only when their connection closes. */
    private String burst(JsonNode command) throws Exception {
        boolean transacted = deliveryMode(command) == DeliveryMode.PERSISTENT;
        int last = command.get("to").asInt();
        var form = (ObjectNode) command;
        try (var hurried = provider.connectInHaste()) {
            var session = hurried.createSession(transacted, Session.AUTO_ACKNOWLEDGE);
            var sender = session.createProducer(place(session, command));
            sender.setDeliveryMode(deliveryMode(command));
            for (int n = command.get("from").asInt(); n <= last; n++) {
                sender.send(Messages.make(session, form.put("text", Integer.toString(n))));
            }
            if (transacted) {
                session.commit();
            }
        }
        return "sent";
    }

    private String listen(JsonNode command) throws JMSException {
        var session = newSession();
        consume(session, command, message ->
                tell(Map.of("listener", command.get("listener"), "message", Messages.describe(message))));
        return "listening";
    }

    private String answer(JsonNode command) throws JMSException {
        var session = newSession();
        var replies = session.createProducer(null);
        boolean byMessageId = command.get("copy").asText().equals("messageId");
        consume(session, command, request -> {
            for (int n = 1; n <= command.get("times").asInt(); n++) {
                var reply = session.createTextMessage("answer " + n + " to " + ((TextMessage) request).getText());
                reply.setJMSCorrelationID(byMessageId ? request.getJMSMessageID() : request.getJMSCorrelationID());
                replies.send(request.getJMSReplyTo(), reply);
            }
        });
        return "answering";
    }

    private interface Handler {
        void handle(Message message) throws JMSException;
    }

    private static void consume(Session session, JsonNode command, Handler handler) throws JMSException {
        session.createConsumer(place(session, command)).setMessageListener(message -> {
            try {
                handler.handle(message);
            } catch (JMSException | RuntimeException failure) {
                failure.printStackTrace();
            }
        });
    }
}
