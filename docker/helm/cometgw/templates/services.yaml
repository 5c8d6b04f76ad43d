apiVersion: v1
kind: Service
metadata:
  name: {{ include "cometgw.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cometgw.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.service.spec }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  selector: {{- include "cometgw.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      # Some controllers pass WebSockets only to a port that says so.
      appProtocol: kubernetes.io/{{ if .Values.config.tls }}wss{{ else }}ws{{ end }}
---
# Gives each pod its name, and lets Prometheus find one that is not ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "cometgw.name" . }}-pods
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cometgw.labels" . | nindent 4 }}
    app.kubernetes.io/component: admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "cometgw.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 9090, targetPort: admin}
