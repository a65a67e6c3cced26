# Run ../make-secrets here, set the database URL, the image and the ingress host, then `kubectl apply -k .`
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: prevalent
resources: [namespace.yaml, registry.yaml, api.yaml, worker.yaml, ingress.yaml]
images:
  - name: prevalent
    newName: registry.example.com/prevalent
    newTag: 0.1.0
configMapGenerator:
  - name: prevalent
    literals:
      - PREVALENT_ROOT_PATH=/prevalent
secretGenerator:
  - name: prevalent-database
    envs: [secrets/database.env]
  - name: prevalent-keys
    files: [secrets/admin_key, secrets/estimate_key, secrets/read_key]
patches:
  - path: pod.yaml
    target: { kind: Deployment }
