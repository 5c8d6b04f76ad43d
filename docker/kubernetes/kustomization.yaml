# Set the image here; the proxies, broker and routes in cometgw.yaml; and the Gateway and host in http-route.yaml. Then:
#   kubectl create secret generic cometgw --from-literal=broker-password=... --from-literal=admin-token=...
#   kubectl apply -k docker/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - services.yaml
  - http-route.yaml
  - disruption-budget.yaml
images:
  - name: cometgw
    newName: registry.example.com/cometgw
    newTag: 0.1.0
labels:
  - pairs:
      app.kubernetes.io/name: cometgw
    includeSelectors: true
configMapGenerator:
  - name: cometgw
    files: [cometgw.yaml]
    options:
      # A steady name lets running pods reload a change. A hashed one would restart them.
      disableNameSuffixHash: true
