package
{
    import mx.messaging.ChannelSet;
    import mx.messaging.Consumer;
    import mx.messaging.Producer;
    import mx.messaging.channels.AMFChannel;
    import mx.messaging.events.MessageEvent;
    import mx.messaging.events.MessageFaultEvent;
    import mx.messaging.messages.AcknowledgeMessage;
    import mx.messaging.messages.AcknowledgeMessageExt;
    import mx.messaging.messages.AsyncMessage;
    import mx.messaging.messages.AsyncMessageExt;
    import mx.messaging.messages.CommandMessage;
    import mx.messaging.messages.CommandMessageExt;
    import mx.messaging.messages.ErrorMessage;
    import org.apache.royale.reflection.registerClassAlias;

    /** Shows prices from a topic, and sends orders to a queue. It knows only that its server speaks BlazeDS's protocol. */
    public class Trader
    {
        private static const QUANTITY:int = 10;
        private static const LINES_SHOWN:int = 8;

        private var channels:ChannelSet = new ChannelSet();
        private var orders:Producer = new Producer();
        private var consumers:Array = [];
        private var prices:Object = {};

        public function start():void
        {
            registerMessages();
            var polling:Boolean = window.location.search == "?polling";
            var channel:AMFChannel = new AMFChannel("amf", "/messagebroker/" + (polling ? "amfpolling" : "amflongpolling"));
            channel.pollingInterval = polling ? 500 : 1;
            channels.addChannel(channel);

            consume("prices", "*", showPrice);
            consume("fills", null, showFill);
            orders.channelSet = channels;
            orders.destination = "orders";
            orders.addEventListener(MessageFaultEvent.FAULT, showFault);
        }

        /** An MXML application does this by itself. */
        private static function registerMessages():void
        {
            registerClassAlias("flex.messaging.messages.AcknowledgeMessage", AcknowledgeMessage);
            registerClassAlias("flex.messaging.messages.AsyncMessage", AsyncMessage);
            registerClassAlias("flex.messaging.messages.CommandMessage", CommandMessage);
            registerClassAlias("flex.messaging.messages.ErrorMessage", ErrorMessage);
            registerClassAlias("DSK", AcknowledgeMessageExt);
            registerClassAlias("DSA", AsyncMessageExt);
            registerClassAlias("DSC", CommandMessageExt);
        }

        private function consume(destination:String, subtopic:String, show:Function):void
        {
            var consumer:Consumer = new Consumer();
            consumer.channelSet = channels;
            consumer.destination = destination;
            if (subtopic)
                consumer.subtopic = subtopic;
            consumer.resubscribeAttempts = -1;
            consumer.resubscribeInterval = 1000;
            consumer.addEventListener(MessageEvent.MESSAGE, function(event:MessageEvent):void {
                show(JSON.parse(event.message.body as String));
            });
            consumer.addEventListener(MessageFaultEvent.FAULT, showFault);
            consumer.addEventListener("propertyChange", showStatus);
            consumers.push(consumer);
            consumer.subscribe();
        }

        private function buy(symbol:String):void
        {
            orders.send(new AsyncMessage(JSON.stringify({"symbol": symbol, "side": "buy", "quantity": QUANTITY})));
        }

        private function showStatus(event:Object):void
        {
            var live:Boolean = consumers[0].subscribed && consumers[1].subscribed;
            var status:Element = document.getElementById("status");
            status.textContent = live ? "Live" : "Connecting";
            status.setAttribute("data-live", String(live));
        }

        private function showPrice(tick:Object):void
        {
            var symbol:String = tick["symbol"];
            if (!prices[symbol])
            {
                var row:Element = add(document.getElementById("prices"), "li", "row", "");
                add(row, "b", "grow", symbol);
                prices[symbol] = add(row, "span", "price", "");
                add(row, "button", "", "Buy " + QUANTITY).addEventListener("click", function():void { buy(symbol); });
            }
            prices[symbol].textContent = dollars(tick["price"]);
        }

        private function showFill(fill:Object):void
        {
            showLine("", fill["error"] || "Bought " + fill["quantity"] + " " + fill["symbol"] + " at " + dollars(fill["price"]));
        }

        private function showFault(event:MessageFaultEvent):void
        {
            showLine("warning", event.faultString);
        }

        private static function showLine(style:String, text:String):void
        {
            var list:Element = document.getElementById("fills");
            add(list, "li", style, text);
            if (list.childNodes.length > LINES_SHOWN)
                list.removeChild(list.firstChild);
        }

        private static function add(parent:Element, tag:String, style:String, text:String):Element
        {
            var child:Element = document.createElement(tag);
            child.className = style;
            child.textContent = text;
            parent.appendChild(child);
            return child;
        }

        private static function dollars(cents:Number):String
        {
            return (cents / 100).toFixed(2);
        }
    }
}
