import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import flex.messaging.io.ClassAliasRegistry;
import flex.messaging.io.MessageIOConstants;
import flex.messaging.io.SerializationContext;
import flex.messaging.io.amf.ActionContext;
import flex.messaging.io.amf.ActionMessage;
import flex.messaging.io.amf.Amf3Input;
import flex.messaging.io.amf.AmfMessageDeserializer;
import flex.messaging.io.amf.AmfMessageSerializer;
import flex.messaging.io.amf.MessageBody;
import flex.messaging.messages.AcknowledgeMessageExt;
import flex.messaging.messages.AsyncMessageExt;
import flex.messaging.messages.CommandMessageExt;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Map;

/**
 * AMF by BlazeDS's own classes. It answers each line of JSON on standard input with {@code {"done"}} or {@code {"failed"}}:
 *
 * <pre>
 *   {"encode": [MESSAGE, ...]}   the base64 of a request
 *   {"envelope": BASE64}         a response's bodies, each as {"target", "message"}
 *   {"value": BASE64}            one AMF3 value, as a stream carries it
 * </pre>
 *
 * Decoding fails on a member that the class does not have, and on bytes that are left over. See Forms for the JSON.
 */
public class Codec {
    private static final SerializationContext CONTEXT = new SerializationContext();

    public static void main(String[] args) throws IOException {
        CONTEXT.ignorePropertyErrors = false;
        CONTEXT.createASObjectForMissingType = true;
        SerializationContext.setSerializationContext(CONTEXT);
        var aliases = ClassAliasRegistry.getRegistry();
        aliases.registerAlias(AcknowledgeMessageExt.CLASS_ALIAS, AcknowledgeMessageExt.class.getName());
        aliases.registerAlias(AsyncMessageExt.CLASS_ALIAS, AsyncMessageExt.class.getName());
        aliases.registerAlias(CommandMessageExt.CLASS_ALIAS, CommandMessageExt.class.getName());

        var json = new ObjectMapper();
        var lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            Object answer;
            try {
                answer = Map.of("done", obey(json.readTree(line)));
            } catch (Exception failure) {
                answer = Map.of("failed", failure.toString());
            }
            System.out.write(json.writeValueAsBytes(answer));
            System.out.println();
        }
    }

    private static Object obey(JsonNode order) throws Exception {
        if (order.has("encode")) {
            return encode(order.get("encode"));
        }
        var input = new ByteArrayInputStream(order.get(order.has("value") ? "value" : "envelope").binaryValue());
        var decoded = order.has("value") ? readValue(input) : readEnvelope(input);
        if (input.available() > 0) {
            throw new IOException(input.available() + " bytes are left over");
        }
        return decoded;
    }

    private static byte[] encode(JsonNode messages) throws IOException {
        var envelope = new ActionMessage(MessageIOConstants.AMF3);
        for (var form : messages) {
            envelope.addBody(new MessageBody(null, "/" + (envelope.getBodyCount() + 1), new Object[] {Forms.make(form)}));
        }
        var output = new ByteArrayOutputStream();
        var serializer = new AmfMessageSerializer();
        serializer.setVersion(MessageIOConstants.AMF3);
        serializer.initialize(CONTEXT, output, null);
        serializer.writeMessage(envelope);
        return output.toByteArray();
    }

    private static Object readValue(ByteArrayInputStream input) throws Exception {
        var reader = new Amf3Input(CONTEXT);
        reader.setInputStream(input);
        return Forms.describe(reader.readObject());
    }

    private static Object readEnvelope(ByteArrayInputStream input) throws Exception {
        var envelope = new ActionMessage();
        var deserializer = new AmfMessageDeserializer();
        deserializer.initialize(CONTEXT, input, null);
        deserializer.readMessage(envelope, new ActionContext());
        var bodies = new ArrayList<Object>();
        for (int i = 0; i < envelope.getBodyCount(); i++) {
            var body = envelope.getBody(i);
            bodies.add(Map.of("target", body.getTargetURI(), "message", Forms.describe(body.getData())));
        }
        return bodies;
    }
}
