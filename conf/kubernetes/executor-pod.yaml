# Only for executors on nodes with RDMA devices. The driver needs none.
apiVersion: v1
kind: Pod
metadata:
  annotations:
    # The name of your Multus NetworkAttachmentDefinition. It appears in the pod as net1.
    k8s.v1.cni.cncf.io/networks: rdma-net
spec:
  containers:
    - name: spark-kubernetes-executor
      securityContext:
        capabilities:
          # It lifts the memlock limit only for root, and the image runs as the user spark.
          # So either add runAsUser: 0 above, or give the container runtime LimitMEMLOCK=infinity.
          add: [IPC_LOCK]
      resources:
        limits:
          # The resource that your RDMA device plugin offers.
          rdma/hca_shared_devices_a: 1
      volumeMounts:
        # A container's own /dev/shm has 64 MiB.
        - name: shm
          mountPath: /dev/shm
  volumes:
    - name: shm
      emptyDir:
        medium: Memory
        sizeLimit: 1Gi
