import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.json.JSONObject;

/** One trader's cash, in cents, shares and recent fills. */
final class Account {
    private static final int MAX_FILLS = 10_000;

    private long cash = 250_000_00;
    private final Map<String, Long> shares = new TreeMap<>();
    private final Map<String, JSONObject> fills = new LinkedHashMap<>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<String, JSONObject> eldest) {
            return size() > MAX_FILLS;
        }
    };

    /** Runs {@code execute} for an order that is new. A repeat gets the fill that it got the first time. */
    synchronized JSONObject fillOnce(String orderId, Supplier<JSONObject> execute) {
        return fills.computeIfAbsent(orderId, id -> execute.get().put("id", id));
    }

    /** Throws IllegalArgumentException, and changes nothing, if the account cannot cover the deal. */
    synchronized Market.Deal book(Market.Deal deal) {
        long cost = deal.signedQuantity() * deal.price();
        long held = shares.getOrDefault(deal.symbol(), 0L) + deal.signedQuantity();
        Market.require(cost <= cash, "Not enough cash.");
        Market.require(held >= 0, "Not enough shares.");
        cash -= cost;
        shares.compute(deal.symbol(), (symbol, before) -> held == 0 ? null : held);
        return deal;
    }

    synchronized JSONObject toJson() {
        return new JSONObject().put("cash", cash).put("shares", shares);
    }
}
