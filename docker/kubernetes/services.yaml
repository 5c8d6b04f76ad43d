apiVersion: v1
kind: Service
metadata:
  name: cometgw
spec:
  ports:
    # Some controllers pass WebSockets only to a port that says so.
    - {name: http, port: 80, targetPort: http, appProtocol: kubernetes.io/ws}
---
# Gives each pod its name, and lets Prometheus find one that is not ready.
apiVersion: v1
kind: Service
metadata:
  name: cometgw-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: admin, port: 9090, targetPort: admin}
