{{/* The gateway's file. */}}
{{- define "cometgw.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- if .Values.persistence.enabled }}{{ $_ := set $config "data_dir" "/var/lib/cometgw" }}{{ end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* Changes with every key that running pods are not left to reload. */}}
{{- define "cometgw.configChecksum" -}}
{{- $config := include "cometgw.config" . | fromYaml -}}
{{- if eq ($config.watch | toString | lower) "true" -}}
{{- range .Values.reloadKeys }}{{ $_ := unset $config . }}{{ end -}}
{{- end -}}
{{- toYaml $config | sha256sum -}}
{{- end -}}

{{/* A gateway exits at most 10 s after its drain, even with a stuck thread. Only a date can parse a duration here. */}}
{{- define "cometgw.gracePeriod" -}}
{{- $start := toDate "2006" "2000" -}}
{{- $end := mustDateModify (dig "drain" "10s" .Values.config | toString | lower) $start -}}
{{- add .Values.preStopSeconds (sub (unixEpoch $end) (unixEpoch $start)) 15 -}}
{{- end -}}
