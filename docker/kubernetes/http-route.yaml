apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: cometgw
spec:
  parentRefs:
    - name: public
  hostnames: [app.example.com]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /cometd}
      backendRefs:
        - {name: cometgw, port: 80}
      # These bound a whole response, and a stream has no end. 0s lifts them.
      timeouts: {request: 0s, backendRequest: 0s}
      # A session lives in one pod. Only the Gateway API's experimental channel has this field.
      sessionPersistence:
        type: Cookie
        cookie: {name: cometgw_node} # before v1.7, `sessionName: cometgw_node`
