{{/* A StatefulSet adds 11 characters to its name in a label, which may have 63. */}}
{{- define "cometgw.name" -}}
{{- $name := ternary .Release.Name (printf "%s-cometgw" .Release.Name) (contains "cometgw" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "cometgw.selector" -}}
app.kubernetes.io/name: cometgw
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "cometgw.labels" -}}
{{ include "cometgw.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "cometgw.image" -}}
{{- with .Values.image -}}
{{- required "image.repository: name the image that you built from docker/Dockerfile" .repository -}}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}
