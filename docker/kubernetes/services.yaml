apiVersion: v1
kind: Service
metadata:
  name: cometgw
spec:
  ports:
    - {name: http, port: 80, targetPort: http}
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
