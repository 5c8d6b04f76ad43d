import com.fasterxml.jackson.databind.JsonNode;
import flex.messaging.io.ArrayCollection;
import flex.messaging.io.amf.ASObject;
import flex.messaging.messages.AsyncMessage;
import flex.messaging.messages.AsyncMessageExt;
import flex.messaging.messages.CommandMessage;
import flex.messaging.messages.CommandMessageExt;
import flex.messaging.messages.ErrorMessage;
import flex.messaging.messages.Message;
import flex.messaging.messages.RemotingMessage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * BlazeDS's messages and values to and from JSON. A message is its members and {@code $class}, whose name ends in Ext for a
 * small form. Values that JSON lacks are {@code {"$date": MS}}, {@code {"$bytes": BASE64}}, {@code {"$double": TEXT}},
 * {@code {"$collection": [...]}}, and an object with {@code $type}.
 */
class Forms {
    static Object make(JsonNode form) throws IOException {
        if (form.isArray()) {
            var items = new ArrayList<Object>();
            for (var item : form) {
                items.add(make(item));
            }
            return items.toArray();
        }
        if (!form.isObject()) {
            return form.isNumber() ? form.numberValue() : form.isBoolean() ? form.booleanValue() : form.textValue();
        }
        if (form.has("$class")) {
            return makeMessage(form);
        }
        if (form.has("$date")) {
            return new Date(form.get("$date").longValue());
        }
        if (form.has("$bytes")) {
            return form.get("$bytes").binaryValue();
        }
        if (form.has("$double")) {
            return Double.valueOf(form.get("$double").textValue());
        }
        if (form.has("$collection")) {
            return new ArrayCollection(Arrays.asList((Object[]) make(form.get("$collection"))));
        }
        var object = new ASObject(form.path("$type").textValue());
        for (var member : form.properties()) {
            object.put(member.getKey(), make(member.getValue()));
        }
        object.remove("$type");
        return object;
    }

    private static Message makeMessage(JsonNode form) throws IOException {
        var name = form.get("$class").textValue();
        Message message = new AsyncMessage();
        if (name.startsWith("CommandMessage")) {
            message = new CommandMessage(form.get("operation").intValue());
        } else if (name.equals("RemotingMessage")) {
            var call = new RemotingMessage();
            call.setOperation(form.get("operation").textValue());
            message = call;
        }
        message.setMessageId(form.path("messageId").textValue());
        message.setClientId(form.path("clientId").textValue());
        message.setDestination(form.path("destination").asText());
        message.setBody(make(form.path("body")));
        for (var header : form.path("headers").properties()) {
            message.setHeader(header.getKey(), make(header.getValue()));
        }
        if (!name.endsWith("Ext")) {
            return message;
        }
        return message instanceof CommandMessage command
            ? new CommandMessageExt(command) : new AsyncMessageExt((AsyncMessage) message);
    }

    static Object describe(Object value) {
        if (value instanceof Message message) {
            return describeMessage(message);
        }
        if (value instanceof Map<?, ?> map) {
            var form = new HashMap<Object, Object>();
            map.forEach((name, member) -> form.put(name, describe(member)));
            if (map instanceof ASObject object && object.getType() != null) {
                form.put("$type", object.getType());
            }
            return form;
        }
        if (value instanceof Object[] items) {
            return Arrays.stream(items).map(Forms::describe).toList();
        }
        if (value instanceof List<?> items) {
            return Map.of("$collection", describe(items.toArray()));
        }
        if (value instanceof Date date) {
            return Map.of("$date", date.getTime());
        }
        if (value instanceof byte[] bytes) {
            return Map.of("$bytes", bytes);
        }
        if (value instanceof Double number && !Double.isFinite(number)) {
            return Map.of("$double", number.toString());
        }
        if (value == null || value instanceof String || value instanceof Number || value instanceof Boolean) {
            return value;
        }
        // The deserializer hands some of its failures back as the value.
        throw new IllegalArgumentException("decoded as " + value);
    }

    private static Object describeMessage(Message message) {
        var form = new HashMap<String, Object>();
        form.put("$class", message.getClass().getSimpleName());
        form.put("messageId", message.getMessageId());
        form.put("clientId", message.getClientId());
        form.put("destination", message.getDestination());
        form.put("timestamp", message.getTimestamp());
        form.put("timeToLive", message.getTimeToLive());
        form.put("headers", describe(message.getHeaders()));
        form.put("body", describe(message.getBody()));
        if (message instanceof AsyncMessage async) {
            form.put("correlationId", async.getCorrelationId());
        }
        if (message instanceof CommandMessage command) {
            form.put("operation", command.getOperation());
        }
        if (message instanceof ErrorMessage fault) {
            form.put("faultCode", fault.faultCode);
            form.put("faultString", fault.faultString);
            form.put("faultDetail", fault.faultDetail);
            form.put("extendedData", describe(fault.extendedData));
        }
        return form;
    }
}
