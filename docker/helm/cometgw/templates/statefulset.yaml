{{- include "cometgw.check" . -}}
{{- $name := include "cometgw.name" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cometgw.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-pods
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  minReadySeconds: {{ .Values.minReadySeconds }}
  selector:
    matchLabels: {{- include "cometgw.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "cometgw.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "cometgw.configChecksum" . | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ include "cometgw.gracePeriod" . }}
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add COMETGW_* variables
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if not (hasKey .Values.podSpec "topologySpreadConstraints") }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "cometgw.selector" . | nindent 14 }}
      {{- end }}
      {{- with .Values.podSpec }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      containers:
        - name: cometgw
          image: {{ include "cometgw.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: COMETGW_CONFIG, value: /etc/cometgw/cometgw.yaml}
            # The image sets these two, which would win over the file.
            - {name: COMETGW_LISTEN, value: ""}
            - {name: COMETGW_ADMIN, value: ""}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          {{- pick .Values "startupProbe" "livenessProbe" "readinessProbe" "resources" | toYaml | nindent 10 }}
          {{- with .Values.preStopSeconds }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ . }}}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/cometgw, readOnly: true}
            {{- if .Values.persistence.enabled }}
            - {name: data, mountPath: /var/lib/cometgw}
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: {{ $name }}}
              {{- range $file, $secret := .Values.secretFiles }}
              - secret:
                  name: {{ $secret.name | quote }}
                  items:
                    - {key: {{ $secret.key | quote }}, path: secrets/{{ $file }}}
              {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size | quote }}}
  {{- end }}
