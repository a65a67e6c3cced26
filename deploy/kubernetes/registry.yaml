# Every pod mounts this. Its storage class must give working file locks, as NFS 4 and CephFS do.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: prevalent-registry
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
