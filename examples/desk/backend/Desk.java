import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * {@code Desk URL}: a price feed, a quote service and an order book, in plain JMS.
 *
 * <p>The URL is tcp://HOST:PORT for ActiveMQ, or amqp://HOST:PORT for RabbitMQ. BROKER_USER and
 * BROKER_PASSWORD default to guest. A Desk lasts for one connection. The market and the accounts outlive it.
 */
public final class Desk {
    private static final long TICK_MS = 400;
    private static final long RECONNECT_MS = 500;
    private static final int TICKS_A_REPORT = 5;
    private static final int MAX_REF_LENGTH = 64;

    private static final Market MARKET = new Market();
    private static final Map<String, Account> ACCOUNTS = Map.of("alice", new Account(), "bob", new Account());

    private final Provider provider;
    private final Connection connection;
    /** What went wrong on another thread. It ends the connection, and the broker delivers again what was not committed. */
    private volatile Exception failure;

    public static void main(String[] args) throws InterruptedException {
        if (args.length != 1) {
            System.err.println("usage: Desk tcp://HOST:PORT | amqp://HOST:PORT");
            System.exit(2);
        }
        var provider = Provider.of(args[0]);
        var user = System.getenv().getOrDefault("BROKER_USER", "guest");
        var password = System.getenv().getOrDefault("BROKER_PASSWORD", "guest");
        for (String complaint = ""; ; Thread.sleep(RECONNECT_MS)) {
            try (var connection = provider.factory().createConnection(user, password)) {
                complaint = "";
                new Desk(provider, connection).run();
            } catch (JMSException | RuntimeException error) {
                if (!error.toString().equals(complaint)) {
                    System.err.println("Desk: connecting again, after " + error);
                }
                complaint = error.toString();
            }
        }
    }

    private Desk(Provider provider, Connection connection) {
        this.provider = provider;
        this.connection = connection;
    }

    /** Runs until the connection fails. */
    private void run() throws JMSException, InterruptedException {
        connection.setExceptionListener(error -> failure = error);
        answerQuotes();
        var books = new ArrayList<Book>();
        for (var name : ACCOUNTS.keySet()) {
            books.add(new Book(name));
        }
        connection.start();
        System.out.println("The market is open.");

        var feed = new Line(false);
        for (long round = 0; failure == null; round++) {
            for (var tick : MARKET.tick()) {
                feed.publish("PRICES." + tick.getString("symbol"), tick);
            }
            // Repeated, so a report that is lost does no harm.
            if (round % TICKS_A_REPORT == 0) {
                for (var book : books) {
                    book.reportPositions();
                }
            }
            Thread.sleep(TICK_MS);
        }
        throw new JMSException(failure.toString());
    }

    private void answerQuotes() throws JMSException {
        var line = new Line(false);
        line.consume("QUOTES", request -> {
            if (request.getJMSReplyTo() == null) {
                return;
            }
            try {
                line.send(request.getJMSReplyTo(), outcomeOf(textOf(request), MARKET::price), request.getJMSCorrelationID());
            } catch (JMSException error) {
                // Whoever asked may be gone, with their reply queue.
                System.err.println("Desk: a quote was not sent: " + error.getMessage());
            }
        });
    }

    /** One account's orders and reports. */
    private final class Book {
        private final Line orders = new Line(true);
        private final Line reports = new Line(false);
        private final String name;
        private final Account account;

        Book(String name) throws JMSException {
            this.name = name;
            account = ACCOUNTS.get(name);
            orders.consume("ORDERS." + name, this::take);
        }

        /** An order comes twice if a commit fails, or if a page repeats it to a restarted gateway. Its id stays the same. */
        private void take(Message order) throws JMSException {
            var id = Objects.requireNonNullElseGet(order.getJMSMessageID(), () -> UUID.randomUUID().toString());
            var text = textOf(order);
            var fill = account.fillOnce(id, () ->
                    outcomeOf(text, request -> account.book(MARKET.price(request))).put("time", System.currentTimeMillis()));
            orders.publish("FILLS." + name, fill);
            orders.session.commit();
            reportPositions();
        }

        /** The lock keeps the reports in order. */
        synchronized void reportPositions() throws JMSException {
            reports.publish("POSITIONS." + name, account.toJson());
        }
    }

    /** The deal that {@code dealer} makes of a request, or {@code {"error": why}}, with the request's {@code ref}. */
    private static JSONObject outcomeOf(String text, Function<JSONObject, Market.Deal> dealer) {
        String ref = null;
        try {
            var request = new JSONObject(text);
            Market.require(request.optString("ref").length() <= MAX_REF_LENGTH, "The ref is too long.");
            ref = request.optString("ref", null);
            return dealer.apply(request).toJson().put("ref", ref);
        } catch (JSONException malformed) {
            return new JSONObject().put("error", "A request must be a JSON object.");
        } catch (IllegalArgumentException refusal) {
            return new JSONObject().put("error", refusal.getMessage()).put("ref", ref);
        }
    }

    /** Empty for a message that is neither text nor bytes. */
    private static String textOf(Message message) throws JMSException {
        if (message instanceof BytesMessage bytes) {
            var body = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(body);
            return new String(body, UTF_8);
        }
        return message instanceof TextMessage text ? String.valueOf(text.getText()) : "";
    }

    private interface Handler {
        void handle(Message message) throws JMSException;
    }

    /** A JMS session and its producer, for one thread. One that is durable is transacted, and sends persistent messages. */
    private final class Line {
        private final Session session;
        private final MessageProducer producer;

        Line(boolean durable) throws JMSException {
            session = connection.createSession(durable, durable ? Session.SESSION_TRANSACTED : Session.AUTO_ACKNOWLEDGE);
            producer = session.createProducer(null);
            producer.setDeliveryMode(durable ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
        }

        void publish(String topic, JSONObject body) throws JMSException {
            send(provider.topic(session, topic), body, null);
        }

        void send(Destination destination, JSONObject body, String correlationId) throws JMSException {
            var message = session.createTextMessage(body.toString());
            message.setJMSCorrelationID(correlationId);
            producer.send(destination, message);
        }

        void consume(String queue, Handler handler) throws JMSException {
            session.createConsumer(provider.queue(session, queue)).setMessageListener(message -> {
                try {
                    // A later commit would acknowledge the message that failed.
                    if (failure == null) {
                        handler.handle(message);
                    }
                } catch (JMSException | RuntimeException error) {
                    failure = error;
                }
            });
        }
    }
}
