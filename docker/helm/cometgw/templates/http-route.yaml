{{- $route := .Values.httpRoute -}}
{{- if $route.enabled -}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ include "cometgw.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cometgw.labels" . | nindent 4 }}
  {{- with $route.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- toYaml $route.parentRefs | nindent 4 }}
  {{- with $route.hostnames }}
  hostnames: {{- toYaml . | nindent 4 }}
  {{- end }}
  # One rule, because each rule has an affinity of its own.
  rules:
    - matches:
        {{- range $route.paths | default (list (.Values.config.path | default "/cometd")) }}
        - path: {type: PathPrefix, value: {{ . | quote }}}
        {{- end }}
      backendRefs:
        - {name: {{ include "cometgw.name" . }}, port: {{ .Values.service.port }}}
      # These bound a whole response, and a stream has no end. 0s lifts them.
      timeouts: {request: 0s, backendRequest: 0s}
      {{- with $route.cookie }}
      sessionPersistence:
        type: Cookie
        {{- if semverCompare ">=1.7" $route.gatewayApiVersion }}
        cookie: {name: {{ . | quote }}}
        {{- else }}
        sessionName: {{ . | quote }}
        {{- end }}
      {{- end }}
{{- end }}
