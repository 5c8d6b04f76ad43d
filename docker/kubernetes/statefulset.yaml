apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cometgw
spec:
  serviceName: cometgw-pods
  replicas: 2
  podManagementPolicy: Parallel
  # Clients that move during a rolling update replay from the new pod, so let it gather some history.
  minReadySeconds: 30
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      terminationGracePeriodSeconds: 40 # preStop, the drain, and 15 s for a stuck thread
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add COMETGW_* variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: cometgw}
      containers:
        - name: cometgw
          image: cometgw
          env:
            - name: COMETGW_CONFIG
              value: /etc/cometgw/cometgw.yaml
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 300 # the first start of a release may upgrade the store
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            preStop:
              sleep: {seconds: 5} # it serves on while proxies learn that it is going
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi} # see "Memory" in docs/limits.md
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/cometgw, readOnly: true}
            - {name: data, mountPath: /var/lib/cometgw}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: cometgw}
              - secret:
                  name: cometgw
                  items:
                    - {key: broker-password, path: secrets/broker-password}
                    - {key: admin-token, path: secrets/admin-token}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
