# What the pods of both deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # A service called prevalent would otherwise set PREVALENT_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: prevalent
          envFrom:
            - configMapRef: { name: prevalent }
            - secretRef: { name: prevalent-database }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: registry, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: registry
          persistentVolumeClaim: { claimName: prevalent-registry }
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
