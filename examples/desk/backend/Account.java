import java.util.Map;
import java.util.TreeMap;
import org.json.JSONObject;

/** One trader's cash, in cents, and shares. */
final class Account {
    private long cash = 250_000_00;
    private final Map<String, Long> shares = new TreeMap<>();

    /** Throws IllegalArgumentException, and changes nothing, if the account cannot cover the deal. */
    void book(Market.Deal deal) {
        long cost = deal.signedQuantity() * deal.price();
        long held = shares.getOrDefault(deal.symbol(), 0L) + deal.signedQuantity();
        Market.require(cost <= cash, "Not enough cash.");
        Market.require(held >= 0, "Not enough shares.");
        cash -= cost;
        shares.compute(deal.symbol(), (symbol, before) -> held == 0 ? null : held);
    }

    JSONObject toJson() {
        return new JSONObject().put("cash", cash).put("shares", shares);
    }
}
