apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cometgw.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cometgw.labels" . | nindent 4 }}
data:
  cometgw.yaml: |
    {{- include "cometgw.config" . | nindent 4 }}
