apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cometgw
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cometgw}
