# A session lives in one pod. These annotations are ingress-nginx's; any other controller needs the same
# three things: cookie affinity, no buffering, and a read time-out above session.timeout.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: cometgw
  annotations:
    nginx.ingress.kubernetes.io/affinity: cookie
    nginx.ingress.kubernetes.io/affinity-mode: persistent
    nginx.ingress.kubernetes.io/session-cookie-name: cometgw_node
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "120"
spec:
  ingressClassName: nginx
  rules:
    - host: app.example.com
      http:
        paths:
          - path: /cometd
            pathType: Prefix
            backend:
              service:
                name: cometgw
                port: {name: http}
