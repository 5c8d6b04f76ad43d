openapi: 3.1.0
info:
  title: cometgw without a client library
  version: "1"
  description: >
    Publishes and plain streams. They follow the same routes, rules, origins and limits as a Bayeux session.
    clients.md has examples.
servers:
  - url: http://127.0.0.1:8080/cometd
    description: The gateway's `listen` and `path`.
security: [{}, {bearer: []}, {cookie: []}]
paths:
  /publish:
    post:
      operationId: publish
      summary: Publishes the body, and answers once the broker has it.
      parameters:
        - name: channel
          in: query
          required: true
          description: A channel, and no pattern. Without it, this path is a Bayeux endpoint.
          schema: {$ref: "#/components/schemas/name"}
        - name: Idempotency-Key
          in: header
          description: Names this publish. For 5 minutes a repeat gets the first outcome, and is not sent again.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        description: UTF-8. JSON if its type is application/json or ends in +json, and otherwise a string.
        content:
          application/json: {schema: {}}
          "*/*": {schema: {type: string}}
      responses:
        "200":
          description: >
            The broker has it. The body is `{"successful":true}`, or on a `reply` route the first reply, which is plain
            text if it is a string.
          content:
            application/json: {schema: {}}
            text/plain: {schema: {type: string}}
        "400": {$ref: "#/components/responses/malformed"}
        "401": {$ref: "#/components/responses/needsToken"}
        "403": {$ref: "#/components/responses/denied"}
        "404": {$ref: "#/components/responses/noAddress"}
        "413":
          description: It is over `limits.message_size`.
          content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
        "422":
          description: The key was used for another channel or body.
          content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
        "429": {$ref: "#/components/responses/overLimit"}
        "503": {$ref: "#/components/responses/unavailable"}
        "504":
          description: The broker did not say whether it took the message, or no reply came in time.
          content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
  /logout:
    post:
      operationId: logout
      summary: OpenID Connect's back-channel logout, for identity providers. revocation.md describes it.
      security: [{}]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, required: [logout_token], properties: {logout_token: {type: string}}}
      responses:
        "200":
          description: The revocation is in force, and stored.
          content: {application/json: {schema: {}}}
        "400": {$ref: "#/components/responses/malformed"}
        "429": {$ref: "#/components/responses/overLimit"}
        "503":
          description: The keys are missing, the list of revocations is full, or the disk failed.
          content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
  /stream:
    parameters:
      - name: presence
        in: query
        description: With `true`, the stream also gets the members of each channel whose route has `presence`, and their changes.
        schema: {type: boolean}
      - name: events
        in: query
        description: Names each event after its channel, and sends the bare data.
        schema: {const: named}
      - name: Last-Event-ID
        in: header
        description: The id of the last event that was received. On a route with a history, what followed it comes first.
        schema: {type: string}
      - name: lastEventId
        in: query
        description: The same, if the header is absent.
        schema: {type: string}
    get:
      operationId: stream
      summary: Streams the messages of some channels as Server-Sent Events.
      security: [{}, {bearer: []}, {cookie: []}, {query: []}]
      parameters:
        - name: channel
          in: query
          required: true
          description: A channel or pattern. It may repeat.
          schema: {type: array, minItems: 1, items: {$ref: "#/components/schemas/name"}}
      responses: &streamResponses
        "200":
          description: >
            The stream. A request with `Accept: text/event-stream` also gets this in place of a 429 or 503, with one
            notice `unavailable` and a `retry` time.
          content:
            text/event-stream: {schema: {type: string, pattern: "^retry: [0-9]+\\n"}}
        "400": {$ref: "#/components/responses/malformed"}
        "401": {$ref: "#/components/responses/needsToken"}
        "403": {$ref: "#/components/responses/denied"}
        "404": {$ref: "#/components/responses/noAddress"}
        "429": {$ref: "#/components/responses/overLimit"}
        "503": {$ref: "#/components/responses/unavailable"}
    post:
      operationId: streamByPost
      summary: The same stream, for more channels than a URL holds.
      security: [{}, {bearer: []}, {cookie: []}, {query: []}]
      requestBody:
        required: true
        description: Without `channels`, this path is a Bayeux endpoint.
        content:
          application/json:
            schema:
              type: object
              required: [channels]
              properties:
                channels: {type: array, minItems: 1, items: {$ref: "#/components/schemas/name"}}
      responses: *streamResponses
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, bearerFormat: JWT}
    cookie:
      type: apiKey
      in: cookie
      name: token
      description: The cookie that `auth.jwt.cookie` names. It counts for no publish that another site's form could send.
    query:
      type: apiKey
      in: query
      name: access_token
      description: Only with `auth.jwt.query`.
  schemas:
    name: {type: string, pattern: "^/", maxLength: 1024}
    cause: {type: string, pattern: "^[^\\n]+\\n$", description: One line that names the cause.}
  responses:
    malformed:
      description: The request is malformed.
      content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
    needsToken:
      description: A token is needed, or is bad or expired.
      headers: {WWW-Authenticate: {schema: {const: Bearer}}}
      content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
    denied:
      description: No route allows it, the page's origin is not listed, or the broker denies it to the gateway.
      content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
    noAddress:
      description: The broker has no such queue, address or exchange.
      content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
    overLimit:
      description: It is past a limit, and may be tried again.
      headers: {Retry-After: {schema: {type: string, pattern: "^[0-9]+$"}}}
      content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
    unavailable:
      description: The broker is away, or the gateway is stopping. Nothing was published.
      headers: {Retry-After: {schema: {type: string, pattern: "^[0-9]+$"}}}
      content: {text/plain: {schema: {$ref: "#/components/schemas/cause"}}}
