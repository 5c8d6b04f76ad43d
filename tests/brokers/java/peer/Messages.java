import com.fasterxml.jackson.databind.JsonNode;
import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import jakarta.jms.Topic;
import java.io.IOException;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.Map;

/** JMS messages to and from the plain form that tests/e2e/lib/broker.mjs describes. */
class Messages {
    static Message make(Session session, JsonNode form) throws JMSException, IOException {
        var message = withBody(session, form);
        for (var property : form.path("properties").properties()) {
            message.setObjectProperty(property.getKey(), plain(property.getValue()));
        }
        message.setJMSType(form.path("type").textValue());
        message.setJMSCorrelationID(form.path("correlationId").textValue());
        if (form.has("replyTo")) {
            message.setJMSReplyTo(session.createQueue(form.get("replyTo").asText()));
        }
        return message;
    }

    private static Message withBody(Session session, JsonNode form) throws JMSException, IOException {
        if (form.has("bytes")) {
            var message = session.createBytesMessage();
            message.writeBytes(form.get("bytes").binaryValue());
            return message;
        }
        if (form.has("map")) {
            var message = session.createMapMessage();
            for (var entry : form.get("map").properties()) {
                message.setObject(entry.getKey(), plain(entry.getValue()));
            }
            return message;
        }
        if (form.has("list")) {
            var message = session.createStreamMessage();
            for (var item : form.get("list")) {
                message.writeObject(plain(item));
            }
            return message;
        }
        if (form.has("object")) {
            return session.createObjectMessage(Serializables.make(form.get("object"), form.path("style").asText()));
        }
        return session.createTextMessage(form.get("text").textValue());
    }

    private static Object plain(JsonNode value) {
        return value.isNumber() ? value.numberValue() : value.isBoolean() ? value.booleanValue() : value.textValue();
    }

    static Map<String, Object> describe(Message message) throws JMSException {
        var form = new HashMap<String, Object>();
        if (message instanceof TextMessage text) {
            form.put("data", text.getText());
        } else if (message instanceof MapMessage map) {
            form.put("data", collect(map.getMapNames(), map::getObject));
        } else if (message instanceof BytesMessage bytes) {
            var content = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(content);
            form.put("data", Map.of("base64", content));
        }
        if (message.getJMSDestination() instanceof Topic topic) {
            form.put("topic", topic.getTopicName());
        }
        form.put("id", message.getJMSMessageID());
        form.put("type", message.getJMSType());
        form.put("correlationId", message.getJMSCorrelationID());
        form.put("persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
        form.put("priority", message.getJMSPriority());
        form.put("expires", message.getJMSExpiration() != 0);
        form.put("properties", collect(message.getPropertyNames(), message::getObjectProperty));
        return form;
    }

    private interface Getter {
        Object get(String name) throws JMSException;
    }

    private static Map<String, Object> collect(Enumeration<?> names, Getter getter) throws JMSException {
        var values = new HashMap<String, Object>();
        for (var name : Collections.list(names)) {
            values.put(name.toString(), getter.get(name.toString()));
        }
        return values;
    }
}
