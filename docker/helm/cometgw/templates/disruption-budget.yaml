{{- if .Values.disruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "cometgw.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cometgw.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow # a pod that never became ready must not hold up a node's drain
  selector:
    matchLabels: {{- include "cometgw.selector" . | nindent 6 }}
{{- end }}
