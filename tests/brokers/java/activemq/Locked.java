import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayInputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.Principal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.filter.DestinationMapEntry;
import org.apache.activemq.security.AuthorizationBroker;
import org.apache.activemq.security.AuthorizationEntry;
import org.apache.activemq.security.AuthorizationPlugin;
import org.apache.activemq.security.DefaultAuthorizationMap;
import org.apache.activemq.security.SimpleAuthenticationPlugin;
import org.apache.activemq.security.TempDestinationAuthorizationEntry;
import org.w3c.dom.Element;

/** The locked-down form: see locked.sh. The recipe is a part of activemq.xml. Otherwise each method does nothing. */
public class Locked {
    private static final Path RECIPE = Path.of("recipe");
    private static final boolean CHOSEN = "locked".equals(System.getenv("BROKER_FORM")) && Files.exists(RECIPE);
    /** The store forgets a destination that has held no message. */
    private static final Path DECLARED = Path.of("declared");

    public record Group(String getName) implements Principal {}

    /** Before the broker starts. */
    static void configure(BrokerService broker) throws Exception {
        if (!CHOSEN) {
            return;
        }
        var accounts = new SimpleAuthenticationPlugin();
        accounts.setUserPasswords(Map.of("guest", "guest", "cometgw", "cometgw"));
        accounts.setUserGroups(Map.of("guest", Set.of(new Group("admins")), "cometgw", Set.of(new Group("cometgw"))));
        broker.setPlugins(new BrokerPlugin[] {accounts, new AuthorizationPlugin(permissions())});

        var names = new ArrayList<>(Files.exists(DECLARED) ? Files.readAllLines(DECLARED) : List.of());
        for (var kind : List.of("queue", "topic")) {
            elements(kind).forEach(element -> names.add(kind + "://" + element.getAttribute("physicalName")));
        }
        broker.setDestinations(names.stream().map(Locked::destination).toArray(ActiveMQDestination[]::new));
    }

    /** Once it has started: takes {@code PUT /recipe}, {@code /queue} and {@code /topic} on ADMIN_PORT. */
    static void administer(BrokerService broker) throws Exception {
        if (!CHOSEN) {
            return;
        }
        int port = Integer.parseInt(System.getenv("ADMIN_PORT"));
        var http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        http.createContext("/", request -> {
            try (request) {
                var body = new String(request.getRequestBody().readAllBytes());
                change(broker, request.getRequestURI().getPath().substring(1), body);
                request.sendResponseHeaders(204, -1);
            } catch (Exception failure) {
                failure.printStackTrace();
            }
        });
        http.start();
    }

    private static void change(BrokerService broker, String what, String body) throws Exception {
        if (what.equals("recipe")) {
            Files.writeString(RECIPE, body);
            var authorizer = (AuthorizationBroker) broker.getBroker().getAdaptor(AuthorizationBroker.class);
            authorizer.setAuthorizationMap(permissions());
        } else {
            var name = what + "://" + body;
            Files.write(DECLARED, List.of(name), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            broker.getDestination(destination(name));
        }
    }

    private static ActiveMQDestination destination(String name) {
        return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }

    @SuppressWarnings("rawtypes")
    private static DefaultAuthorizationMap permissions() throws Exception {
        var entries = new ArrayList<DestinationMapEntry>();
        for (var element : elements("authorizationEntry")) {
            var entry = withGroups(new AuthorizationEntry(), element);
            var kind = element.hasAttribute("topic") ? "topic" : "queue";
            entry.setDestination(destination(kind + "://" + element.getAttribute(kind)));
            entries.add(entry);
        }
        var map = new DefaultAuthorizationMap(entries);
        for (var element : elements("tempDestinationAuthorizationEntry")) {
            if (element.hasAttributes()) {
                map.setTempDestinationAuthorizationEntry(withGroups(new TempDestinationAuthorizationEntry(), element));
            }
        }
        return map;
    }

    private static <T extends AuthorizationEntry> T withGroups(T entry, Element element) throws Exception {
        entry.setGroupClass(Group.class.getName());
        entry.setRead(element.getAttribute("read"));
        entry.setWrite(element.getAttribute("write"));
        entry.setAdmin(element.getAttribute("admin"));
        return entry;
    }

    private static List<Element> elements(String tag) throws Exception {
        var xml = ("<broker>" + Files.readString(RECIPE) + "</broker>").getBytes();
        var parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
        var found = parser.parse(new ByteArrayInputStream(xml)).getElementsByTagName(tag);
        return IntStream.range(0, found.getLength()).mapToObj(i -> (Element) found.item(i)).toList();
    }
}
