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
import java.util.List;
import java.util.function.Function;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * {@code Desk URL}: a price feed, a quote service and an order book, in plain JMS.
 *
 * <p>The URL is tcp://HOST:PORT for ActiveMQ, or amqp://HOST:PORT for RabbitMQ. BROKER_USER and
 * BROKER_PASSWORD default to guest. It exits with 1 when it has no broker.
 */
public final class Desk {
    private static final List<String> ACCOUNTS = List.of("alice", "bob");
    private static final long TICK_MS = 400;
    private static final int TICKS_A_REPORT = 5;

    private final Market market = new Market();
    private final Provider provider;
    private final Connection connection;

    public static void main(String[] args) throws InterruptedException {
        if (args.length != 1) {
            System.err.println("usage: Desk tcp://HOST:PORT | amqp://HOST:PORT");
            System.exit(2);
        }
        try {
            new Desk(Provider.of(args[0])).run();
        } catch (JMSException error) {
            stop(error);
        }
    }

    private static void stop(JMSException error) {
        System.err.println("Desk: " + error.getMessage());
        System.exit(1);
    }

    private Desk(Provider provider) throws JMSException {
        var env = System.getenv();
        this.provider = provider;
        connection = provider.factory().createConnection(
                env.getOrDefault("BROKER_USER", "guest"), env.getOrDefault("BROKER_PASSWORD", "guest"));
        connection.setExceptionListener(Desk::stop);
    }

    private void run() throws JMSException, InterruptedException {
        answerQuotes();
        var books = new ArrayList<Book>();
        for (var name : ACCOUNTS) {
            books.add(new Book(name));
        }
        connection.start();
        System.out.println("The market is open.");

        var feed = new Line();
        for (long round = 0; ; round++) {
            for (var tick : market.tick()) {
                feed.publish("PRICES." + tick.getString("symbol"), tick);
            }
            // Repeated, for a subscriber that was not yet there.
            if (round % TICKS_A_REPORT == 0) {
                for (var book : books) {
                    book.reportPositions();
                }
            }
            Thread.sleep(TICK_MS);
        }
    }

    private void answerQuotes() throws JMSException {
        var line = new Line();
        line.consume("QUOTES", request -> {
            if (request.getJMSReplyTo() != null) {
                var quote = outcomeOf(request, market::price);
                line.send(request.getJMSReplyTo(), quote, request.getJMSCorrelationID());
            }
        });
    }

    /** One account's orders and reports. Its lock keeps the reports in order. */
    private final class Book {
        private final Account account = new Account();
        private final Line reports = new Line();
        private final String name;

        Book(String name) throws JMSException {
            this.name = name;
            new Line().consume("ORDERS." + name, this::take);
        }

        private synchronized void take(Message order) throws JMSException {
            var fill = outcomeOf(order, request -> {
                var deal = market.price(request);
                account.book(deal);
                return deal;
            });
            reports.publish("FILLS." + name, fill.put("time", System.currentTimeMillis()));
            reportPositions();
        }

        synchronized void reportPositions() throws JMSException {
            reports.publish("POSITIONS." + name, account.toJson());
        }
    }

    /** The deal that {@code dealer} makes of a request, or {@code {"error": why}}. */
    private static JSONObject outcomeOf(Message request, Function<JSONObject, Market.Deal> dealer)
            throws JMSException {
        try {
            return dealer.apply(new JSONObject(textOf(request))).toJson();
        } catch (IllegalArgumentException | JSONException refusal) {
            return new JSONObject().put("error", refusal.getMessage());
        }
    }

    private static String textOf(Message message) throws JMSException {
        if (message instanceof TextMessage text) {
            return String.valueOf(text.getText());
        }
        if (message instanceof BytesMessage bytes) {
            var body = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(body);
            return new String(body, UTF_8);
        }
        throw new IllegalArgumentException("A request must be JSON text.");
    }

    private interface Handler {
        void handle(Message message) throws JMSException;
    }

    /** A JMS session and its producer, for one thread. */
    private final class Line {
        private final Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        private final MessageProducer producer = session.createProducer(null);

        Line() throws JMSException {
            producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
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
                    handler.handle(message);
                } catch (JMSException error) {
                    System.err.println("Desk: a message from " + queue + " failed: " + error.getMessage());
                }
            });
        }
    }
}
