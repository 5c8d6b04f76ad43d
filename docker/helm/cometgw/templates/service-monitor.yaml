{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "cometgw.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "cometgw.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name # the alert rules expect job="cometgw"
  selector:
    matchLabels: {{- include "cometgw.selector" . | nindent 6 }}
      app.kubernetes.io/component: admin
  endpoints:
    - {port: admin, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
