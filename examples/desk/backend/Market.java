import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.json.JSONObject;

/** Invented companies whose prices take a random walk. Money is in cents. */
final class Market {
    private static final int MAX_QUANTITY = 10_000;

    private record Listing(String symbol, String name, long open) {}

    private static final List<Listing> LISTINGS = List.of(
            new Listing("APHL", "Aphelion Aerospace", 184_20),
            new Listing("COMA", "Coma Optics", 62_75),
            new Listing("HALY", "Halley Freight", 76_10),
            new Listing("IONT", "Ion Tail Energy", 241_60),
            new Listing("KUIP", "Kuiper Cold Storage", 38_45),
            new Listing("NCLS", "Nucleus Materials", 119_30),
            new Listing("OORT", "Oort Cloud Services", 412_80),
            new Listing("PERI", "Perihelion Solar", 93_55));

    /** A priced request to buy or sell. */
    record Deal(String symbol, String side, int quantity, long price) {
        long signedQuantity() {
            return side.equals("buy") ? quantity : -quantity;
        }

        JSONObject toJson() {
            return new JSONObject(Map.of("symbol", symbol, "side", side, "quantity", quantity, "price", price));
        }
    }

    private final Random random = new Random();
    private final Map<String, Double> prices = new LinkedHashMap<>();

    Market() {
        LISTINGS.forEach(listing -> prices.put(listing.symbol, (double) listing.open));
    }

    /** Moves every price, with a slight pull back to where it opened. */
    synchronized List<JSONObject> tick() {
        return LISTINGS.stream().map(listing -> {
            double price = prices.get(listing.symbol);
            price += price * random.nextGaussian() * 0.0007 + (listing.open - price) * 0.001;
            prices.put(listing.symbol, price);
            return new JSONObject(Map.of("symbol", listing.symbol, "name", listing.name, "open", listing.open,
                    "price", Math.round(price), "time", System.currentTimeMillis()));
        }).toList();
    }

    /** A larger deal gets a worse price. Throws IllegalArgumentException, with words for the trader. */
    synchronized Deal price(JSONObject request) {
        var symbol = request.optString("symbol");
        var side = request.optString("side");
        require(prices.containsKey(symbol), "No such symbol is listed.");
        require(side.equals("buy") || side.equals("sell"), "The side must be buy or sell.");
        int quantity = request.opt("quantity") instanceof Integer whole ? whole : 0;
        require(quantity >= 1 && quantity <= MAX_QUANTITY, "The quantity must be a whole number from 1 to 10,000.");
        double spread = (0.0002 + 0.002 * quantity / MAX_QUANTITY) * (side.equals("buy") ? 1 : -1);
        return new Deal(symbol, side, quantity, Math.round(prices.get(symbol) * (1 + spread)));
    }

    static void require(boolean condition, String complaint) {
        if (!condition) {
            throw new IllegalArgumentException(complaint);
        }
    }
}
