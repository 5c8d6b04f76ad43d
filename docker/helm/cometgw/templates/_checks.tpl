{{/* The mistakes that need more words than values.schema.json can give. The gateway checks the rest as it starts. */}}
{{- define "cometgw.check" -}}
  {{- $config := .Values.config -}}

  {{- if kindIs "invalid" $config.trusted_proxies -}}
    {{- fail "config.trusted_proxies: list the addresses of your proxies, or write [] if clients connect directly. Whoever is listed may claim any client's address, and the clients of a proxy that is not listed share the limits of one address" -}}
  {{- end -}}

  {{- if not $config.routes -}}
    {{- fail "config.routes: give at least one route, or every channel is refused" -}}
  {{- end -}}

  {{- if $config.data_dir -}}
    {{- fail "config.data_dir: remove it; with persistence.enabled it is the pod's volume" -}}
  {{- end -}}

  {{- if not (regexMatch `(?i)^(0|(\d+(\.\d+)?(ms|s|m|h))+)$` (dig "drain" "0" $config | toString)) -}}
    {{- fail "config.drain: write a duration such as 20s, with no variable, as the pod's grace period follows from it" -}}
  {{- end -}}

  {{- range $config.routes -}}
    {{- if and .topic (eq (.persistence | toString | lower) "durable") (not $.Values.persistence.enabled) -}}
      {{- fail (printf "persistence.enabled: the durable route %s needs a volume" .channel) -}}
    {{- end -}}
  {{- end -}}

  {{- $secrets := dict "admin.token" $config.admin.token "auth.jwt.secret" (($config.auth).jwt).secret -}}
  {{- range $name, $broker := $config.brokers -}}
    {{- $_ := set $secrets (printf "brokers.%s.password" $name) $broker.password -}}
    {{- if regexMatch `://[^/@"]*:[^$/@"][^/@"]*@` (toJson $broker.url) -}}
      {{- fail (printf "config.brokers.%s.url: its password would lie in a ConfigMap; use user and password_file, with secretFiles" $name) -}}
    {{- end -}}
  {{- end -}}
  {{- range $key, $value := $secrets -}}
    {{- if and $value (not (regexMatch `^\$\{\w+\}$` (toString $value))) -}}
      {{- fail (printf "config.%s: this secret would lie in a ConfigMap; use %s_file with secretFiles, or ${NAME} with env" $key $key) -}}
    {{- end -}}
  {{- end -}}
  {{- if contains "PRIVATE KEY-----" (toJson $config) -}}
    {{- fail "config: a private key would lie in a ConfigMap; name a file of secretFiles in its place" -}}
  {{- end -}}

  {{- range regexFindAll `"secrets/[\w.-]+"` (omit $config "routes" | toJson) -1 -}}
    {{- $file := trimAll `"` . | base -}}
    {{- if not (get $.Values.secretFiles $file) -}}
      {{- fail (printf "secretFiles.%s: config names the file %s, so give the name and key of its Secret" $file .) -}}
    {{- end -}}
  {{- end -}}

  {{- $ours := pick .Values.podSpec "containers" "volumes" "securityContext" "imagePullSecrets" "terminationGracePeriodSeconds" "automountServiceAccountToken" "enableServiceLinks" -}}
  {{- range $field, $_ := $ours -}}
    {{- fail (printf "podSpec.%s: the chart writes this field; see values.yaml for what goes into it" $field) -}}
  {{- end -}}
  {{- range $field, $_ := pick .Values.service.spec "ports" "selector" -}}
    {{- fail (printf "service.spec.%s: the chart writes this field" $field) -}}
  {{- end -}}

  {{- if and .Values.httpRoute.enabled (not .Values.httpRoute.parentRefs) -}}
    {{- fail "httpRoute.parentRefs: name the Gateway that serves the route, as in [{name: public}]" -}}
  {{- end -}}
{{- end -}}
