# Needs symbolic links, atomic renames and file locks: NFS 4 or CephFS, not a mounted object store.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
---
# The query logs to train on. Your own export fills it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: logs
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 50Gi }
