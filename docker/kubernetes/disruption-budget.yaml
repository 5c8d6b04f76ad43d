apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cometgw
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # a pod that never became ready must not hold up a node's drain
  selector:
    matchLabels: {app.kubernetes.io/name: cometgw}
