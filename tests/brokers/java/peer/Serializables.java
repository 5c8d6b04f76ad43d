import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Hashtable;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The body of an ObjectMessage, from JSON. `style` picks the classes of its lists and maps. A string such as
 * "java.lang.Float 0.1" stands for what that class's constructor makes of the rest.
 */
class Serializables {
    static Serializable make(JsonNode value, String style) {
        if (value.isArray()) {
            var elements = new ArrayList<Object>();
            value.forEach(element -> elements.add(make(element, style)));
            return (Serializable) list(elements, style);
        }
        if (value.isObject()) {
            var entries = new HashMap<String, Object>();
            value.properties().forEach(entry -> entries.put(entry.getKey(), make(entry.getValue(), style)));
            return (Serializable) map(entries, style);
        }
        if (value.isTextual()) {
            return value.asText().startsWith("java.") ? construct(value.asText().split(" ", 2)) : value.asText();
        }
        return value.isBoolean() ? (Serializable) value.booleanValue() : value.numberValue();
    }

    private static Serializable construct(String[] words) {
        try {
            return (Serializable) Class.forName(words[0]).getConstructor(String.class).newInstance(words[1]);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalArgumentException(failure);
        }
    }

    private static List<Object> list(List<Object> elements, String style) {
        return switch (style) {
            case "linked" -> new LinkedList<>(elements);
            case "sorted" -> Arrays.asList(elements.toArray());
            case "legacy" -> withSpareRoom(new Vector<>(elements));
            case "concurrent" -> new CopyOnWriteArrayList<>(elements);
            case "immutable" -> elements.size() > 2 ? elements.stream().toList() : List.copyOf(elements);
            case "wrapped" -> Collections.unmodifiableList(Collections.synchronizedList(elements));
            case "small" -> elements.isEmpty() ? Collections.emptyList()
                    : elements.size() == 1 ? Collections.singletonList(elements.get(0)) : elements;
            default -> elements;
        };
    }

    private static List<Object> withSpareRoom(Vector<Object> vector) {
        vector.ensureCapacity(vector.size() + 3);
        return vector;
    }

    private static Map<String, Object> map(Map<String, Object> entries, String style) {
        var key = entries.keySet().stream().findFirst().orElse(null);
        return switch (style) {
            case "linked" -> new LinkedHashMap<>(entries);
            case "sorted" -> new TreeMap<>(entries);
            case "legacy" -> new Hashtable<>(entries);
            case "concurrent" -> new ConcurrentHashMap<>(entries);
            case "immutable" -> Map.copyOf(entries);
            case "wrapped" -> Collections.unmodifiableMap(Collections.synchronizedMap(entries));
            case "small" -> entries.isEmpty() ? Collections.emptyMap()
                    : entries.size() == 1 ? Collections.singletonMap(key, entries.get(key)) : entries;
            default -> entries;
        };
    }
}
