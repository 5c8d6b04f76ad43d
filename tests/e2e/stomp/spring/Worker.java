import java.lang.reflect.Type;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.springframework.messaging.converter.StringMessageConverter;
import org.springframework.messaging.simp.stomp.StompFrameHandler;
import org.springframework.messaging.simp.stomp.StompHeaders;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.messaging.WebSocketStompClient;

/** {@code Worker URL QUEUE}: sends a job, refuses it once, accepts it, and prints each delivery. */
public class Worker implements StompFrameHandler {
    private record Job(StompHeaders headers, Object body) {}

    private final LinkedBlockingQueue<Job> jobs = new LinkedBlockingQueue<>();

    @Override
    public Type getPayloadType(StompHeaders headers) {
        return String.class;
    }

    @Override
    public void handleFrame(StompHeaders headers, Object body) {
        jobs.add(new Job(headers, body));
    }

    private static void await(StompSession.Receiptable sent) throws Exception {
        var receipt = new CompletableFuture<Void>();
        sent.addReceiptTask(() -> receipt.complete(null));
        receipt.get(60, TimeUnit.SECONDS);
    }

    public static void main(String[] args) throws Exception {
        var scheduler = new ThreadPoolTaskScheduler();
        scheduler.setDaemon(true);
        scheduler.initialize();
        var client = new WebSocketStompClient(new StandardWebSocketClient());
        client.setMessageConverter(new StringMessageConverter());
        client.setTaskScheduler(scheduler);
        client.setReceiptTimeLimit(60_000);
        var session = client.connectAsync(args[0], new StompSessionHandlerAdapter() {}).get(60, TimeUnit.SECONDS);
        session.setAutoReceipt(true);

        var worker = new Worker();
        var subscription = new StompHeaders();
        subscription.setDestination(args[1]);
        subscription.setAck("client-individual");
        await(session.subscribe(subscription, worker));
        await(session.send(args[1], "Zürich"));
        for (var isDone : new boolean[] {false, true}) {
            var job = worker.jobs.poll(60, TimeUnit.SECONDS);
            System.out.println(job.body() + " " + job.headers().getFirst("attempt"));
            await(session.acknowledge(job.headers().getAck(), isDone));
        }
        session.disconnect();
        System.exit(0);
    }
}
