"""peer.py PORT: Flask-WebSub as a hub with one topic, and as a subscriber. It prints each event as a line of JSON."""

import base64
import json
import sys

from celery import Celery
from celery.contrib.testing.worker import start_worker
from flask import Flask, request, url_for
from flask_websub.hub import Hub, SQLite3HubStorage
from flask_websub.publisher import publisher
from flask_websub.subscriber import SQLite3SubscriberStorage, SQLite3TempSubscriberStorage, Subscriber, discover

app = Flask(__name__)
celery = Celery(broker="memory://", broker_transport_options={"polling_interval": 0.05})
hub = Hub(SQLite3HubStorage("hub.db"), celery, REQUEST_TIMEOUT=20)
subscriber = Subscriber(SQLite3SubscriberStorage("subscriber.db"), SQLite3TempSubscriberStorage("pending.db"), REQUEST_TIMEOUT=20)
app.register_blueprint(hub.build_blueprint("/hub"))
app.register_blueprint(subscriber.build_blueprint("/callbacks"))


def say(**event):
    sys.stdout.write(json.dumps(event) + "\n")
    sys.stdout.flush()


subscriber.add_listener(lambda topic, callback, body: say(body=body.decode()))
subscriber.add_success_handler(lambda topic, callback, mode: say(verified=mode))


@app.post("/subscribe")
def subscribe():
    return subscriber.subscribe(**discover(request.get_data(as_text=True), timeout=20))


@app.post("/<any(renew, unsubscribe):action>")
def change(action):
    getattr(subscriber, action)(request.get_data(as_text=True))
    return ""


@app.get("/topic")
@publisher()
def topic():
    return "the topic"


@app.get("/subscribers")
def subscribers():
    return str(len(list(hub.storage.get_callbacks(url_for("topic", _external=True)))))


@app.post("/publish")
def publish():
    topic_url, hub_url = url_for("topic", _external=True), url_for("websub_hub.endpoint", _external=True)
    headers = {"Content-Type": request.content_type, "Link": f'<{topic_url}>; rel="self", <{hub_url}>; rel="hub"'}
    hub.send_change_notification.delay(topic_url, {"headers": headers, "content": base64.b64encode(request.get_data()).decode()})
    return ""


with start_worker(celery, perform_ping_check=False):
    app.run("127.0.0.1", int(sys.argv[1]))
